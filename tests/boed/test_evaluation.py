import math

import pytest
import torch
from devices import placed

from diffatd import InputError, boed

pytestmark = pytest.mark.filterwarnings("ignore::diffatd.boed.EstimateWarning")


def test_the_bounds_bracket_the_closed_form_and_close_in(line):
    truth = math.log(1 + 4 * (1 + 4 + 9)) / 2
    loose, tight = (
        boed.evaluate_policy(line, [1.0, 2, 3], 3, samples=500, inner=n) for n in (3, 2000)
    )
    assert loose[0].value + 0.5 < truth < loose[1].value - 0.5
    assert tight[0].value <= tight[1].value < tight[0].value + 0.02
    assert tight[0].value == pytest.approx(truth, abs=4 * float(tight[0].stderr))
    assert [bound.bound for bound in tight] == ["lower", "upper"]


def test_a_policy_sees_its_own_history(line):
    def policy(designs, outcomes):
        return 1 + outcomes.sum(1)

    _, designs, outcomes = boed.rollouts(line, policy, 3, 4)
    torch.testing.assert_close(designs[:, 2], 1 + outcomes[:, :2].sum(1))
    with pytest.raises(InputError, match="one design for each"):
        boed.rollouts(line, lambda *_: torch.ones(3), 2, 4)
    with pytest.raises(InputError, match="horizon is 3"):
        boed.rollouts(line, [1.0], 3)


def test_the_greedy_designer_can_be_evaluated(line):
    greedy = boed.Experiment(line, [0.1, 2.0], particles=200, samples=100, inner=100)
    assert boed.rollouts(line, greedy, 2, 3)[1].tolist() == [[2, 2]] * 3


def test_the_death_process_has_its_published_values(reference):
    model = placed(boed.problem("death-process").model)
    gain = boed.eig(model, reference["death_designs"], "exact").value
    torch.testing.assert_close(gain, reference["death_eig"], atol=1e-5, rtol=0)
    fixed = boed.eig(model.batched(), [[1.211] * 4], "nmc", samples=40_000)
    assert fixed.value == pytest.approx(2.007, abs=0.02)


def test_the_other_two_problems_follow_their_formulas():
    sources, place = torch.tensor([[[0.0, 0], [1, 2]]]), torch.tensor([1.0, 0])
    intensity = boed.problem("location-finding").model.likelihood(sources, place)
    assert intensity.loc == pytest.approx(math.log(0.1 + 1 / 1.0001 + 1 / 4.0001))
    model = boed.problem("temporal-discounting").model
    answer = model.likelihood(torch.tensor([[math.log(0.01), 2]]), torch.tensor([51.0, 100]))
    assert answer.probs == pytest.approx(0.01 + 0.98 * (1 + math.erf(0.5)) / 2)
    draws = boed.posterior(model, [50.0, 1e-6], 0).draws
    assert draws.mean(0).tolist() == pytest.approx(
        [-4.25, 0.001 + 2 * (2 / math.pi) ** 0.5], abs=0.02
    )
