import itertools
import math

import pytest
import torch
from devices import DEVICE, placed

from diffatd import InputError, boed


def information(probs, items):
    """Between the draw and the items' labels, by listing every combination."""
    combinations = itertools.product(range(probs.shape[2]), repeat=len(items))
    joint = torch.stack([probs[items, :, list(labels)].prod(0) for labels in combinations])
    return joint.xlogy(joint / joint.mean(1, keepdim=True)).mean(1).sum()


@pytest.mark.parametrize(("dtype", "atol"), [(torch.float64, 1e-10), (torch.float32, 1e-5)])
def test_the_reference(reference, dtype, atol):
    def check(value, name):
        torch.testing.assert_close(value, reference[name].to(dtype), atol=atol, rtol=0)

    check(boed.predictive_entropy(reference["pool_probs"].to(dtype)), "pool_entropy")
    check(boed.mean_std(reference["pool_probs"].to(dtype)), "pool_mean_std")
    for name, size in (("pool", 6), ("sparse", 4)):
        probs = reference[f"{name}_probs"].to(dtype)
        check(placed(boed.bald(probs.cpu().numpy())), f"{name}_bald")
        batch = boed.batch_bald(probs, size=size)
        check(batch.scores, f"{name}_batchbald_scores")
        assert batch.indices.tolist() == reference[f"{name}_batchbald_picks"].tolist()
        assert batch.exact == size


def test_sampling_takes_over_and_stays_near_the_exact_scores(reference):
    probs = reference["pool_probs"].cpu()  # The limit holds for only some random numbers.
    batch = boed.batch_bald(probs, 6, samples=200)
    assert batch.exact == 4
    assert batch.scores[-1] == pytest.approx(
        float(information(probs, batch.indices.tolist())), abs=0.02
    )


def test_skipping_hopeless_items_changes_no_pick(reference, monkeypatch):
    monkeypatch.setattr("diffatd.boed.labelling.pool.BLOCK", 1)
    picks = boed.batch_bald(reference["pool_probs"], 6).indices
    assert picks.tolist() == reference["pool_batchbald_picks"].tolist()


def test_the_whole_pool_in_one_batch_tells_at_most_the_draw(reference):
    batch = boed.batch_bald(reference["sparse_probs"], 50, samples=500)
    assert sorted(batch.indices.tolist()) == list(range(50))
    assert batch.scores[-1] == pytest.approx(math.log(8), abs=0.05)


def test_bald_given_other_items(reference):
    probs = reference["pool_probs"]
    added = information(probs, [3, 9, 20]) - information(probs, [3, 9])
    assert boed.bald(probs, given=[3, 9])[20] == pytest.approx(float(added))


def test_sur_and_entropy_search_by_their_definitions(reference):
    probs, base = reference["pool_probs"], torch.arange(1, 9, device=DEVICE).double() / 36
    after, chance = probs / probs.sum(1, keepdim=True), probs.mean(1)
    left = -(after * after.log()).sum(1)
    torch.testing.assert_close(boed.uncertainty_reduction(probs), -(chance * left).sum(1))
    divergence = (after * (after / base[:, None]).log()).sum(1)
    torch.testing.assert_close(boed.entropy_search(probs, base), (chance * divergence).sum(1))


def test_bad_pools(reference):
    probs = reference["pool_probs"]
    for bad, message in [
        (probs.log(), "softmax"),
        (probs * 2, "sum to 1"),
        (probs[0], r"\(items, draws, classes\)"),
        (probs[:0], "empty"),
        (probs / 0, "finite"),
    ]:
        with pytest.raises(InputError, match=message):
            boed.bald(bad)
    with pytest.raises(InputError, match="only 50 items"):
        boed.batch_bald(probs, 51)
