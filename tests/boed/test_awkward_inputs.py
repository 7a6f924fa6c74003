"""Pools, classifiers and numbers that are ordinary, and easy to get wrong."""

import numpy as np
import pytest
import torch
from devices import DEVICE, device_model, placed
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from torch import nn
from torch.distributions import Normal, Uniform
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.utils._pytree import tree_leaves

from diffatd import InputError, boed
from diffatd.boed.labelling import items


class Net(nn.Module):
    def __init__(self, forward, *parts):
        super().__init__()
        self.parts, self.steps = nn.ModuleList(parts), forward

    def forward(self, x):
        return self.steps(x, *self.parts)


@pytest.mark.parametrize("rule", ["batch-bald", "bald", "entropy"])
@pytest.mark.parametrize("told", [0, 10])
def test_no_copy_of_a_pending_item_is_asked_for_while_others_are_left(rule, told, rng):
    pool = rng.uniform(size=(20, 4)).repeat(2, axis=0)
    labeller = boed.Labeller(pool, RandomForestClassifier(20, min_samples_leaf=2), rule=rule)
    labeller.tell(range(told), [0, 0, 1, 1, 0, 0, 1, 1, 1, 1][:told])
    asked = [item for _ in range(5) for item in labeller.ask(3).tolist()]
    assert len({item // 2 for item in asked}) == 15
    assert sorted(asked + labeller.ask(99).tolist()) == list(range(told, 40))


def test_successive_asks_choose_as_one_batch_would(rng):
    probs = torch.tensor(rng.dirichlet([0.3] * 3, (30, 12)), device=DEVICE)
    whole = boed.batch_bald(probs, 4)
    rest = boed.batch_bald(probs, 2, given=whole.indices[:2].tolist())
    assert rest.indices.tolist() == whole.indices[2:].tolist()
    assert rest.scores.tolist() == pytest.approx(whole.scores[2:].tolist())


@pytest.mark.parametrize("most", [0, items.MOST_DENSE])
@pytest.mark.parametrize(
    "form",
    [sparse.csr_matrix, sparse.coo_array, sparse.lil_array, lambda x: torch.tensor(x).to_sparse()],
)
def test_a_sparse_pool_gives_what_the_dense_one_does(form, most, rng, monkeypatch):
    monkeypatch.setattr(items, "MOST_DENSE", most)
    words = rng.poisson(0.2, (60, 30)).astype(float)
    fits = [LogisticRegression(), RandomForestClassifier(9), lambda x, y: nn.Linear(x.shape[1], 3)]

    def asked(pool, fit):
        labeller = boed.Labeller(pool, fit, rule="entropy")
        labeller.tell(range(15), [0, 1, 2] * 5)
        return labeller.ask(5).tolist()

    assert [asked(form(words), fit) for fit in fits] == [asked(words, fit) for fit in fits]


@torch.no_grad()
def test_one_column_is_a_logit_unless_a_sigmoid_made_it():
    line, x = nn.Linear(1, 1, bias=False), torch.linspace(0.1, 0.9, 5)[:, None]
    line.weight.fill_(1)
    for steps in [
        lambda x, f: f(x),
        lambda x, f: f(2 * x)[:, 0] / 2,
        lambda x, f: f(x.sigmoid().logit()),
        lambda x, f: f(x).sigmoid().squeeze(1),
    ]:
        probs = boed.class_probabilities(Net(steps, line), x)
        assert torch.allclose(probs[:, :, 1], x.sigmoid())
    with pytest.raises(InputError, match="logits or probabilities"):
        boed.class_probabilities(Net(lambda x, f: f(x).sigmoid() * x, line), x)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
@pytest.mark.parametrize("layout", ["batch", "steps", "packed"])
@torch.no_grad()
def test_a_recurrent_layers_own_dropout_gives_draws(kind, layout, full_precision):
    def steps(x, layers):
        if layout == "packed":
            packed = pack_padded_sequence(x, [4] * len(x), batch_first=True)
            return 3 * pad_packed_sequence(layers(packed)[0])[0][-1]
        return 3 * (layers(x)[0][:, -1] if layout == "batch" else layers(x.transpose(0, 1))[0][-1])

    torch.manual_seed(0)
    layers = kind(2, 3, 3, dropout=0.4, batch_first=layout == "batch", bidirectional=True)
    net, item = Net(steps, layers).to(DEVICE), placed(3 * torch.randn(1, 4, 2))
    probs = boed.class_probabilities(net, item.repeat(5, 1, 1), draws=10, batch=4)
    assert torch.allclose(probs, probs[:1].expand_as(probs), atol=1e-6)
    probs = boed.class_probabilities(net, item, draws=300)
    trained = net.train()(item.repeat(4000, 1, 1)).softmax(1)
    assert (probs[0].mean(0) - trained.mean(0)).abs().le(0.25 * trained.std(0)).all()
    assert float(probs[0].std(0).sum() / trained.std(0).sum()) == pytest.approx(1, abs=0.12)


def test_the_items_axis_is_found_though_another_has_its_size():
    def steps(x, line):
        return nn.functional.dropout(line(x).permute(1, 0, 2), 0.3, False).mean(0)

    pool = torch.randn(1, 6, 3).repeat(6, 1, 1)
    probs = boed.class_probabilities(Net(steps, nn.Linear(3, 6)).to(DEVICE), pool, draws=12)
    assert probs.std(1).min() > 0
    assert torch.allclose(probs[0], probs[5])


@pytest.mark.parametrize("weights", [None, [0.85, 3, 0.15, 0], [1, 5, 2, 4]])
def test_the_mean_of_a_votes_draws_is_the_vote(weights, rng):
    x = rng.uniform(-1, 1, (60, 2))
    members = KNeighborsClassifier(3), "drop", LogisticRegression(), RandomForestClassifier(10)
    vote = VotingClassifier(list(zip("abcd", members, strict=True)), voting="soft", weights=weights)
    vote.fit(x, np.hypot(*x.T) < 0.7)
    np.testing.assert_allclose(boed.class_probabilities(vote, x).mean(1), vote.predict_proba(x))


@pytest.mark.parametrize(("start", "step"), [(429_228_000, 5), (1.7e9, 0.5), (51.76, 1e-6)])
def test_large_or_close_numbers_keep_their_digits(start, step):
    given = [start + step * n for n in range(12)]
    maximiser = boed.Maximiser(given)
    maximiser.tell(given[7], 2.0)
    assert maximiser.best[0].item() == given[7]
    assert {*maximiser.ask(4).tolist()} < {*given}
    box = boed.Maximiser.over_box(given[0], given[11])
    box.tell(given[3], 1.0)
    assert box.best[0].item() == given[3]
    assert len({point for point in box.ask(4).tolist() if given[0] <= point <= given[11]}) == 4
    model = device_model(Uniform(0.0, 1.0), lambda tilt, x: Normal(tilt * (x - start) / step, 2.0))
    experiment = boed.Experiment(model, given[1:6:4], samples=200, inner=50, particles=200)
    assert experiment.ask().item() == given[5]
    experiment.tell(given[4], 3.0)
    assert experiment.history[0][0] == given[4]


def test_ordinary_numbers_stay_in_single_precision():
    assert boed.Maximiser(np.linspace(0, 1e5, 77).tolist()).ask().dtype == torch.float32
    assert boed.Maximiser.over_box([0.1, 5], [0.3, 900]).ask().dtype == torch.float32


class OnApple(torch.Tensor):
    """Stands in for a tensor on a GPU that has no float64."""

    device = torch.device("mps")

    def cpu(self):
        return self.as_subclass(torch.Tensor)

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        result = super().__torch_function__(func, types, args, kwargs)
        with torch._C.DisableTorchFunctionSubclass():
            assert all(getattr(one, "dtype", 0) != torch.float64 for one in tree_leaves(result))
        return result


def test_a_device_with_no_double_precision():
    probs, mean = torch.rand(20, 9, 3).softmax(2), torch.randn(5)
    there = probs.as_subclass(OnApple), mean.as_subclass(OnApple)
    assert torch.equal(*(boed.batch_bald(p, 5, samples=20).indices for p in (there[0], probs)))
    assert torch.equal(*(boed.expected_improvement(m, 1.0, 0.5) for m in (there[1], mean)))
    model = boed.Model(Normal(0.0, 1.0), lambda theta, x: Normal(theta * x, 1.0))
    model.device = OnApple.device
    with pytest.raises(InputError, match=r"lacks the float64.*CPU"):
        boed.eig(model, [1.0])
