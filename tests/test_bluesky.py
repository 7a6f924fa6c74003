import subprocess
import sys

import numpy as np
import pytest

import diffatd
from diffatd.bluesky import Optimizer

STAGE = diffatd.Stage(0.5, (100, -20))


def peak(x, y):
    return float(np.exp(-((x - 107) ** 2 + (y + 17) ** 2) / 8))


def on_a_stage(**settings):
    grid = diffatd.Grid((16, 24), stage=STAGE)
    return diffatd.Search(grid=grid, outcomes="value", **{"budget": 40} | settings)


def on_sites():
    xy = np.random.default_rng(0).uniform([100, -20], [112, -12], (300, 2))
    return diffatd.Search(sites=diffatd.Sites(coordinates=xy), budget=40, outcomes="value")


@pytest.fixture
def beamline():
    """Runs blop's own plan on simulated motors. The signal is taken from the run's documents."""
    plans, protocols = (pytest.importorskip(f"blop.{name}") for name in ("plans", "protocols"))
    sim, engine = pytest.importorskip("ophyd.sim"), pytest.importorskip("bluesky").RunEngine({})
    x, y, documents = sim.SynAxis(name="x"), sim.SynAxis(name="y"), []
    sensor = sim.SynSignal(lambda: peak(x.position, y.position), name="peak")
    engine.subscribe(lambda kind, document: documents.append(document))

    def evaluate(uid, suggestions):
        (start,) = (one for one in documents if one.get("uid") == uid)
        reads = [one["data"] for one in documents[documents.index(start) :] if "data" in one]
        order = start["blop_acquisition_order"]
        return [{"_id": n, "peak": read["peak"]} for n, read in zip(order, reads, strict=True)]

    def run(search, evaluate=evaluate, **options):
        optimizer = Optimizer(search, motors=["x", "y"], signal="peak")
        for name in ("Optimizer", "TrialFaultAware", "SupportsStoppingCriteria"):
            assert isinstance(optimizer, getattr(protocols, name))
        problem = protocols.OptimizationProblem(optimizer, [x, y], [sensor], evaluate)
        if "suggestions" in options:
            engine(plans.sample_suggestions(problem, **options))
        else:
            engine(plans.optimize(problem, **options))
        return optimizer

    return run


@pytest.mark.parametrize(("build", "n_points"), [(on_a_stage, 1), (on_sites, 3)])
def test_a_run_finds_the_peak_and_stops_at_the_budget(beamline, build, n_points):
    optimizer = beamline(search := build(), iterations=None, n_points=n_points)
    assert (len(search.measurements), search.pending) == (40, [])
    for told in search.measurements:
        assert told.outcome == pytest.approx(peak(*told.cell.position))
    ((_, at, outcome),) = optimizer.get_best_points()
    assert np.hypot(at["x"] - 107, at["y"] + 17) < 0.6
    assert outcome == {"peak": search.status()["best"]}
    with pytest.raises(diffatd.Exhausted, match="done"):
        optimizer.suggest()


def test_a_step_that_fails_gives_its_places_back(beamline):
    with pytest.raises(ZeroDivisionError):
        beamline(search := on_a_stage(), evaluate=lambda *_: 1 / 0, n_points=2)
    assert [event.kind for event in search.events] == ["asked"] * 2 + ["released"] * 2


def test_points_of_ones_own_are_recorded_where_they_lie(beamline):
    beamline(search := on_a_stage(), suggestions=[{"x": 107.1, "y": -16.9}])
    assert tuple(search.measurements[0].cell) == (6, 14)


def test_without_a_stage_x_is_the_column():
    search = diffatd.Search(shape=(3, 9), budget=9, outcomes="value", goal="low", policy="raster")
    optimizer = Optimizer(search, ["across", "down"], "s")
    assert optimizer.get_best_points() == []
    assert optimizer.suggest(2)[1] in ({"across": n, "down": 0, "_id": n} for n in (0, 1))
    optimizer.ingest([{"_id": 0, "s": 4}, {"_id": 1, "s": np.nan}])
    optimizer.ingest([{"_id": 3, "across": 7.2, "down": 2, "s": np.float32(-1)}] * 2)
    assert (search.pending, len(search.measurements)) == ([], 2)
    assert optimizer.get_best_points() == [(25, {"across": 7, "down": 2}, {"s": -1})]


def test_a_dead_detector_ends_the_plan_and_a_refused_signal_loses_no_place(beamline):
    def reading(value):
        return lambda _, points: [{"_id": point["_id"], "peak": value} for point in points]

    optimizer = beamline(search := on_a_stage(), evaluate=reading(np.nan), iterations=None)
    assert (search.measurements, search.pending) == ([], [])
    assert "10 points" in optimizer.should_stop()[1]
    asked = optimizer.suggest()
    with pytest.raises(diffatd.InputError):
        optimizer.ingest(reading("high")(None, asked))
    assert optimizer.suggest() == asked


def test_after_a_crash_the_pending_places_come_first(tmp_path):
    before = Optimizer(on_a_stage(path=tmp_path / "a.atd", budget=3), ["x", "y"], "s").suggest(3)
    after = Optimizer(diffatd.Search.open(tmp_path / "a.atd"), ["x", "y"], "s")
    assert after.should_stop() == (False, None)
    assert after.suggest(2) + after.suggest(2) == before
    other = Optimizer(diffatd.Search.open(tmp_path / "a.atd"), ["x", "y"], "s", team="B")
    assert other.should_stop()[0]


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ({"_id": 3}, "no 's'"),
        ({"s": 1, "x": 101}, "a number for each"),
        ({"s": 1, "x": 0, "y": 0}, "No site is at"),
        ({"s": "high", "_id": 3}, "Outcome 'high'"),
    ],
)
def test_a_bad_point_is_named_and_none_is_recorded(point, message):
    optimizer = Optimizer(search := on_sites(), ["x", "y"], "s")
    with pytest.raises(diffatd.InputError, match=f"Point 2.*{message}"):
        optimizer.ingest([{"_id": 0, "s": 1}, point])
    assert not search.events


@pytest.mark.parametrize("motors", [["x"], "xy", ["x", "x"], ["x", "s"]])
def test_the_motors_must_match_the_axes(motors):
    with pytest.raises(diffatd.InputError, match="motor"):
        Optimizer(on_sites(), motors, "s")


def test_it_imports_no_bluesky():
    code = "import sys, diffatd; diffatd.bluesky.Optimizer; assert 'bluesky' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def plan(optimizer, n_points):
    """The calls that blop's plan makes. Returns the places in their order."""
    places = []
    while not (places and optimizer.should_stop()[0]):
        points = optimizer.suggest(n_points)
        assert points
        places += [point["_id"] for point in points]
        optimizer.ingest([point | {"s": 1.5} for point in points])
    return places


@pytest.mark.parametrize("budget", [2, 3, 9])
def test_the_next_plan_takes_up_the_points_of_one_that_was_halted(budget):
    optimizer = Optimizer(search := on_a_stage(budget=budget), ["x", "y"], "s")
    halted = {point["_id"] for point in optimizer.suggest(2)}
    assert halted <= set(plan(optimizer, 2)[:4])
    assert (len(search.measurements), search.pending) == (budget, [])


def test_a_loop_ends_with_no_points_and_a_plan_cannot_start_with_none():
    optimizer = Optimizer(search := on_a_stage(budget=3), ["x", "y"], "s")
    while points := optimizer.suggest(2):
        optimizer.ingest([point | {"s": 1} for point in points])
    with pytest.raises(diffatd.Exhausted, match="done, after 3"):
        Optimizer(search, ["x", "y"], "s").suggest()


@pytest.mark.parametrize("failed", [np.array(np.nan), np.array([np.inf]), np.ma.masked])
def test_readings_may_be_arrays(failed):
    optimizer = Optimizer(search := on_a_stage(), ["x", "y"], "s")
    good, bad = optimizer.suggest(2)
    optimizer.ingest([good | {"s": np.array([41.0])}, bad | {"s": failed}])
    assert ([told.outcome for told in search.measurements], search.pending) == ([41], [])


def test_a_plan_may_ask_for_checkpoints(beamline, tmp_path, caplog):
    beamline(on_a_stage(path=tmp_path / "a.atd"), iterations=2, checkpoint_interval=1)
    assert len(diffatd.Search.open(tmp_path / "a.atd").measurements) == 2
    beamline(on_a_stage(), iterations=2, checkpoint_interval=1)
    assert caplog.text.count("no checkpoint is kept") == 1
