import copy

import numpy as np
import pytest
import torch
from devices import DEVICE, placed
from scipy import stats
from sklearn.datasets import make_blobs
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn
from torch.nn import functional as F

from diffatd import Exhausted, InputError, boed


class Functional(nn.Linear):
    def forward(self, x):
        return super().forward(F.dropout(x, 0.5, self.training))


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(4, 1, 8, dropout=0.5)  # Items on the second axis.

    def forward(self, x):
        return self.layer(x.view(-1, 2, 4).transpose(0, 1)).mean(0)


NETS = {
    "modules": lambda: nn.Sequential(
        nn.Linear(8, 9), nn.BatchNorm1d(9), nn.Dropout(), nn.Linear(9, 3)
    ),
    "functional": lambda: Functional(8, 3),
    "channels": lambda: nn.Sequential(nn.Unflatten(1, (8, 1, 1)), nn.Dropout2d(), nn.Flatten()),
    "alpha": lambda: nn.Sequential(nn.AlphaDropout(), nn.Linear(8, 1)),
    "attention": Attention,
}


@pytest.mark.parametrize("name", NETS)
def test_a_draw_is_one_model_for_the_whole_pool_and_the_classifier_is_untouched(name):
    torch.manual_seed(0)
    net, inputs = NETS[name]().to(DEVICE), placed(torch.randn(5, 8).repeat(3, 1))
    next(reversed(list(net.modules()))).eval()
    modes, weights = [part.training for part in net.modules()], copy.deepcopy(net.state_dict())
    probs = boed.class_probabilities(net, inputs, draws=6, batch=7)
    torch.testing.assert_close(probs[:5], probs[10:])
    assert boed.bald(probs).min() > 1e-5
    assert [part.training for part in net.modules()] == modes
    torch.testing.assert_close(net.state_dict(), weights)


def test_the_masks_are_dropouts_own():
    probs = boed.class_probabilities(nn.Dropout(0.25), placed(torch.tensor([[1.5, 0]])), draws=2000)
    logits = (probs[0, :, 0] / probs[0, :, 1]).log()
    assert logits.round(decimals=3).unique().tolist() == [0, 2]
    assert logits.mean() == pytest.approx(1.5, abs=0.08)


def test_an_ensemble_of_logits_and_probabilities():
    nets, inputs = (
        [nn.Linear(4, 3).to(DEVICE), nn.Sequential(nn.Linear(4, 3), nn.Softmax(1)).to(DEVICE)],
        torch.randn(6, 4),
    )
    expected = torch.stack([nets[0](placed(inputs)).softmax(1), nets[1](placed(inputs))], 1)
    torch.testing.assert_close(boed.class_probabilities(nets, inputs.double().numpy()), expected)
    with pytest.raises(InputError, match="no dropout"):
        boed.class_probabilities(nets[0], inputs, draws=5)


def thresholds(inputs, labels):
    """Every threshold on a line that fits the labels, as an ensemble."""
    low, high = inputs[labels == 0].max(), inputs[labels == 1].min()
    nets = [nn.Linear(1, 1, device=DEVICE) for _ in range(16)]
    for net, edge in zip(nets, torch.linspace(low, high, 18)[1:-1], strict=True):
        net.load_state_dict({"weight": torch.tensor([[1e3]]), "bias": -1e3 * edge[None]})
    return nets


@pytest.mark.parametrize(("rule", "spread"), [("batch-bald", True), ("bald", False)])
def test_batch_bald_splits_the_doubt_where_the_top_scores_crowd(rule, spread):
    labeller = boed.Labeller(torch.arange(1000.0)[:, None], thresholds, rule=rule)
    labeller.tell([0, 999], [0, 1])
    asked = labeller.ask(3)
    assert (asked.max() - asked.min() > 200) == spread


def test_the_loop_is_a_binary_search():
    labeller = boed.Labeller(placed(torch.arange(1000.0))[:, None], thresholds, rule="bald")
    labeller.tell([0, 999], [0, 1])
    for _ in range(12):
        asked = labeller.ask()
        labeller.tell(asked, asked >= 617)
    assert (labeller.labels[616], labeller.labels[617]) == (0, 1)


def test_no_item_is_asked_twice_and_mistakes_are_refused():
    labeller = boed.Labeller(torch.randn(5, 2), lambda x, y: nn.Linear(2, 2))
    assert sorted([*labeller.ask(3).tolist(), *labeller.ask(3).tolist()]) == list(range(5))
    with pytest.raises(Exhausted):
        labeller.ask()
    for indices, labels, message in [
        ([5], [0], "0 to 4"),
        ([0, 1], [0], "2 indices"),
        (0, -1, "class"),
    ]:
        with pytest.raises(InputError, match=message):
            labeller.tell(indices, labels)
    assert not labeller.labels
    labeller.tell(0, 1)
    labeller.pending.clear()
    with pytest.raises(InputError, match="one model"):
        labeller.ask()


def three_clouds():
    """Their classes are 0, 2 and 3, so that a class's number is not its position."""
    inputs, labels = make_blobs(300, centers=[[0, 0], [3, 0], [0, 3]], random_state=0)
    return inputs, labels + (labels > 0)


@pytest.mark.parametrize(
    "ensemble",
    [
        RandomForestClassifier(7),
        ExtraTreesClassifier(7),
        BaggingClassifier(GaussianNB(), 7, max_features=1),
        BaggingClassifier(KNeighborsClassifier(1), 7, max_samples=3),  # Some miss a class.
        BaggingClassifier(RidgeClassifier(), 7),  # Its members only vote.
        VotingClassifier([("a", GaussianNB()), ("b", LogisticRegression())], voting="soft"),
        make_pipeline(StandardScaler(), RandomForestClassifier(7)),
    ],
    ids=lambda ensemble: type(ensemble).__name__,
)
def test_the_members_of_an_ensemble_average_to_its_own_prediction(ensemble):
    inputs, labels = three_clouds()
    probs = boed.class_probabilities(ensemble.fit(inputs[:40], labels[:40]), inputs)
    assert probs.shape in [(300, 7, 4), (300, 2, 4)]
    assert not probs[..., 1].any()
    torch.testing.assert_close(probs.mean(1)[:, [0, 2, 3]].numpy(), ensemble.predict_proba(inputs))


def test_a_forest_is_asked_about_what_its_trees_dispute():
    (inputs, labels), forest = three_clouds(), RandomForestClassifier(30)
    labeller = boed.Labeller(inputs, forest, rule="bald")
    labeller.tell(range(30), labels[:30])
    votes = np.array([tree.predict(inputs) for tree in labeller.classifier.estimators_])
    dispute = stats.entropy([(votes == each).sum(0) for each in range(3)])
    assert dispute[labeller.ask(5)] == pytest.approx(np.sort(dispute[30:])[:-6:-1])
    assert not hasattr(forest, "estimators_")


def test_scikit_learn_from_the_first_label_or_by_a_function():
    inputs, labels = three_clouds()
    for fit in (BaggingClassifier(), lambda x, y: RandomForestClassifier(9).fit(x, y)):
        labeller = boed.Labeller(inputs, fit)
        for size in (1, 12, 4):
            labeller.tell(asked := labeller.ask(size), labels[asked.numpy()])
        assert len(labeller.labels) == 17


def test_what_is_no_ensemble_of_equals_is_refused():
    inputs, labels = three_clouds()
    for fit, options, message in [
        (GradientBoostingClassifier(n_estimators=3), {}, "boosting is one model"),
        (RandomForestClassifier(3), {"draws": 5}, "needs a torch module"),
        (lambda x, y: RandomForestClassifier(3), {}, "not been fitted"),
        (RidgeClassifier(), {}, "has predict_proba"),
    ]:
        labeller = boed.Labeller(inputs, fit, **options)
        labeller.tell(range(30), labels[:30])
        with pytest.raises(InputError, match=message):
            labeller.ask()
    with pytest.raises(InputError, match="fit must be a function"):
        boed.Labeller(inputs, "forest")
