import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.stats import rankdata

from diffatd import InputError, Search, simulate


def smooth(seed, side=32, width=2):
    values = gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), width)
    return values / values.std()


def run(truth, budget=60, **settings):
    search = Search(shape=truth.shape, budget=budget, **settings)
    simulate(search, truth)
    return search


def cells(search):
    return [told.cell.index for told in search.measurements]


SHAPES = {
    "rises": lambda x: x > 1.3,
    "falls": lambda x: x < -1.3,
    "niche": lambda x: abs(x - 0.5) < 0.15,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_it_learns_which_layer_matters_and_in_what_shape(shape):
    useful, other = smooth(1, width=0.7), smooth(2, width=0.7)
    target = SHAPES[shape](useful)
    search = run(target, 80, layers={"other": other, "useful": 1000 - 50 * useful})
    assert search.found > 1.8 * run(target, 80).found
    (first, effect), (_, second) = search.explain().layers.items()
    assert first == "useful"
    assert effect.importance > 3 * second.importance
    assert SHAPES[shape]((1000 - effect.values[np.argmax(effect.expected)]) / 50 * 1.0)


def test_categories_are_no_scale(rng):
    classes = rng.integers(0, 12, (30, 30)) * 10
    search = run(np.isin(classes, (30, 80)), layers={"use": classes}, categorical=["use"])
    assert search.found > 40
    effect = search.explain().layers["use"]
    assert effect.values[np.argmax(effect.expected)] in (30, 80)


def test_texture_within_a_cell_is_used(rng):
    rough = rng.random((24, 24)) < 0.1
    checks = np.indices((96, 96)).sum(0) % 2 - 0.5
    overview = checks * (1 + 4 * rough.repeat(4, 0).repeat(4, 1))  # Every cell's mean is 0.
    overview += rng.normal(size=(24, 24)).repeat(4, 0).repeat(4, 1)
    search = Search(shape=(96, 96), cell=4, budget=50, layers=overview)
    assert simulate(search, rough * 1.0).found > 30


def test_gaps_in_a_layer_close_no_cell():
    layer = np.where(np.arange(6) < 3, np.nan, smooth(0, 6))
    assert sorted(cells(run(np.eye(6, dtype=bool), 36, layers=layer))) == list(range(36))


def test_the_unit_of_a_layer_changes_nothing():
    layer = smooth(3)
    assert cells(run(layer > 1, 30, layers=layer)) == cells(
        run(layer > 1, 30, layers=8 * layer + 64)
    )


def test_a_hint_the_wrong_way_round_is_found_out():
    worlds = [smooth(seed, 40, 3) for seed in range(4)]
    plain = sum(run(world > 1.5, 100).found for world in worlds)
    misled = [run(world > 1.5, 100, hint=np.exp(-2 * world)) for world in worlds]
    assert sum(search.found for search in misled) > 0.8 * plain
    assert max(search.explain().weights["hint"] for search in misled) < 0.3


@pytest.mark.parametrize("outcomes", ["share", "count", "value"])
def test_a_reversed_hint_is_found_out_though_its_favourites_hold_a_little(outcomes):
    world = smooth(5, 40, 3)
    truth = np.where(world > 1.3, 1, 0.03 + 0.01 * np.tanh(smooth(6, 40)))
    counts = np.random.default_rng(0).poisson(10 * truth)
    truth = {"share": counts > 1, "count": counts, "value": truth}[outcomes]
    search = run(truth, hint=rankdata(-world).reshape(world.shape) ** 3, outcomes=outcomes)
    assert np.mean(world.flat[cells(search)] > 1.3) > 0.7


def test_a_hint_whose_favourites_stay_empty_is_given_up():
    hint = np.tile(np.arange(40.0) ** 2, (40, 1))
    search = run(np.zeros((40, 40)), 200, hint=hint, outcomes="count")
    assert search.explain().weights["hint"] < 0.5
    assert np.mean(hint.flat[cells(search)[140:]] < hint.mean()) > 0.4


def test_little_is_spent_on_testing_a_sound_hint():
    world = smooth(5, 40, 3)
    hint = np.exp(2 * world)
    against = hint.flat[cells(run(world > 1.3, hint=hint))] < hint.mean()
    assert against[:15].sum() == against.sum() <= 3


def test_values_do_not_settle_on_a_broad_hill_beside_a_high_band():
    down, across = np.indices((36, 36))
    hill = np.exp(-((down - 24) ** 2 + (across - 18) ** 2) / 150)
    truth = np.where((down < 7) & (abs(across - 18) < 14), 4, hill) + 0.02 * smooth(0, 36, 0.5)
    layers = {"down": down, "across": across}
    runs = (run(truth, layers=layers, outcomes="value", seed=seed) for seed in range(12))
    on_top = sum(np.mean(truth.flat[cells(search)] > 3) > 0.3 for search in runs)
    assert on_top >= 9  # 5 with no survey.


def test_a_hint_that_is_flat_but_for_rounding_is_no_hint(rng):
    target = smooth(4) > 1
    assert cells(run(target, 20, hint=1 + 1e-9 * rng.random((32, 32)))) == cells(run(target, 20))


def test_with_no_data_no_cell_is_expected_to_hold_more_than_another():
    for layers in (None, smooth(0)):
        assert np.ptp(Search(shape=(32, 32), budget=9, layers=layers).explain().expected) == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"layers": np.ones((5, 4))}, r"shape \(5, 4\); give one value for each cell, \(4, 4\)"),
        ({"layers": {"a": np.full((4, 4), np.nan)}}, "'a': It has nothing but gaps"),
        ({"layers": {"a": np.full((4, 4), np.inf)}}, "infinity"),
        ({"layers": {"a": np.eye(4)}, "categorical": ["b"]}, "categorical names 'b'"),
        ({"goal": "low"}, "for raw values"),
    ],
)
def test_what_is_refused(settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        Search(shape=(4, 4), budget=4, path=tmp_path / "a.atd", **settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("outcomes", ["share", "count", "value"])
@pytest.mark.parametrize("side", [20, 130])
def test_a_search_opened_anew_at_every_step_suggests_the_same(outcomes, side, tmp_path):
    layer = smooth(5, side)
    truth = {"share": layer > 1, "count": np.exp(layer).round(), "value": layer}[outcomes]
    settings = {"layers": layer + smooth(6, side), "outcomes": outcomes}
    Search(shape=truth.shape, budget=18, path=tmp_path / "a.atd", **settings)
    while not (search := Search.open(tmp_path / "a.atd")).done:
        cell = search.ask()
        search.tell(cell, outcome=float(truth[tuple(cell)]))
    assert cells(search) == cells(run(truth, 18, **settings))


def test_layers_and_the_hint_change_as_events_that_can_be_undone(tmp_path):
    layer, path = smooth(7), tmp_path / "a.atd"
    search = Search(shape=(32, 32), budget=60, path=path)
    for index in range(0, 1024, 31):
        search.tell(divmod(index, 32), outcome=float(layer.flat[index] > 0))
    before = search.explain().expected
    search.set_layers({"soil": layer})
    search.set_hint(np.exp(layer))
    why = Search.open(path).explain()
    assert set(why.layers) == {"soil", "hint"}
    assert (
        np.mean((why.expected > 0.5) == (layer > 0)) > 0.85 > np.mean((before > 0.5) == (layer > 0))
    )
    search.set_layers({"soil": None})
    assert search.status()["layers"] == []
    for _ in range(3):
        search.undo()
    assert np.array_equal(Search.open(path).explain().expected, before)
