from dataclasses import dataclass

import pytest

from diffatd import Search


class Tally:
    def __init__(self, step):
        self.step, self.total = step, 0

    def update(self, measurement):
        self.total += self.step


@dataclass
class Changeable:
    step: int

    def build(self, state):
        return Tally(self.step)


@dataclass(frozen=True)
class Frozen:
    step: int

    build = Changeable.build


def closure(step):
    def build(state):
        return Tally(step)

    return build


@pytest.fixture
def state():
    search = Search(shape=(2, 2), budget=4)
    search.tell((0, 0), outcome=0)
    return search._record.state()


@pytest.mark.parametrize(
    "make", [lambda n: Changeable(n).build, lambda n: Frozen(n).build, closure]
)
def test_builders_of_one_name_give_their_own_beliefs(state, make):
    one, two = make(1), make(2)
    assert (state.belief(one).total, state.belief(two).total) == (1, 2)
    assert state.belief(one) is state.belief(one)


@pytest.mark.parametrize("make", [lambda n: Frozen(n).build, closure])
def test_an_equal_builder_made_anew_finds_its_belief(state, make):
    assert state.belief(make(1)) is state.belief(make(1))
