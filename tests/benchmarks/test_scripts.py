"""Each benchmark still runs, and says what it should. Its figures mean nothing at this size."""

import csv
import re
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from diffatd.bench.suite import Suite
from diffatd.policies import DiffATD
from diffatd.samples import digits
from diffatd.search.simulation import episode

HERE = Path(__file__).parent
SCRIPTS = {
    path.stem: source
    for path in sorted(HERE.parents[1].glob("benchmarks/*.py"))
    if f"python benchmarks/{path.name}" in (source := path.read_text("utf-8"))
}
OWN_SIZE = [name for name, source in SCRIPTS.items() if "--smallest" in source]
ELSEWHERE = "paper", "published", "tables"  # In bench/test_paper_script.py and test_docs.py.
SODIUM = "eds_hawaii_sodium"
on_linux = pytest.mark.skipif("sys.platform != 'linux'", reason="reads Linux's peak memory")


def numbers(text):
    return [float(number) for number in re.findall(r"[-+]?\d*\.\d+", text)]


def rows(name="out.csv"):
    return list(csv.DictReader(Path(name).read_text("utf-8-sig").splitlines()))


def scores(script, name, data, *words, **sizes):
    """By row and method, for one seed. A second run must find nothing left to do."""
    said = script(name, data, "out.csv", "--seeds", 1, *words, **sizes)
    script(name, data, "out.csv", "--seeds", 1, *words, **sizes)
    found = {(row["row"], row["method"]): float(row["score"]) for row in rows()}
    assert len(said) == len(found) == len(rows())
    means = [float(re.search(r"(\S+) ±", line)[1]) for line in said]
    assert means == pytest.approx(list(found.values()), abs=1e-3)
    return found


@pytest.fixture
def chromium(script, monkeypatch, browser_program):
    monkeypatch.setattr("browsers.program", lambda: browser_program)


def test_no_script_is_left_out():
    here = re.findall(r'script(?:\(|, )\s*"(\w+)"', Path(__file__).read_text("utf-8"))
    assert SCRIPTS.keys() - {*here, *OWN_SIZE, *ELSEWHERE} == set()


@pytest.mark.parametrize("name", OWN_SIZE)
def test_a_script_with_a_smallest_size_of_its_own_gives_figures(script, name):
    said = "\n".join(script(name, "--smallest"))
    assert numbers(said)
    assert not re.search(r"\bnan\b", said)


def test_known(script, made_up):
    found = scores(script, "known", made_up)
    assert {row for row, _ in found} == set(import_module("real").ROWS)
    assert all(0 <= score <= 1 for (row, _), score in found.items() if row != "citations")


def test_earlier(script, made_up):
    found = scores(script, "earlier", made_up, POOL=4)
    assert len(found) == 10
    assert all(0 <= score <= 1 for score in found.values())


def test_ablations(script, made_up):
    found = scores(script, "ablations", made_up)
    assert {method for _, method in found} == {"auto", *import_module("ablations").PARTS}
    assert all(0 <= score <= 1 for score in found.values())


def test_missed(script, made_up):
    found = scores(script, "missed", made_up, PASSES=10)
    assert all(0 <= score <= 1 for score in found.values())
    assert found["lost-person", "auto"] == pytest.approx(found["lost-person", "optimum"], 1e-3)


def test_stopping(script, made_up):
    found = scores(script, "stopping", made_up)
    assert len(found) == 6
    assert all(0 < abs(share) <= 1 for share in found.values())


def test_remaining(script, made_up):
    for _ in range(2):
        script("remaining", made_up, "out.csv", SEEDS=1)
    assert len(rows()) == 11
    for row in rows():
        assert float(row["left"]) > 0
        assert float(row["low"]) <= float(row["estimate"]) <= float(row["high"])


def test_corpus(script, made_up):
    for _ in range(2):
        script("corpus", made_up, "out.csv", "--seeds", 1)
    assert len(rows()) == 4 * len(import_module("corpus").METHODS)
    assert all(0 <= float(row["score"]) <= 1 for row in rows())
    assert {row["problem"] for row in rows() if row["left"]} == {"trees"}


def test_tune(script, made_up):
    said = script("tune", made_up, 1e-3, "optimism=0,2", RIVALS=2)
    assert [line.split()[0] for line in said] == ["optimism=0", "optimism=2"]
    assert sum(numbers(line)[0] for line in said) == pytest.approx(0, abs=2e-3)


@pytest.mark.parametrize(
    ("job", "method"),
    [
        ("thresholds", "margin"),
        ("range", "distance"),
        ("front", "trade-off"),
        ("bounds", "limits"),
        ("birds", "new species"),
        ("time", "five thresholds"),
    ],
)
def test_goals(script, made_up, job, method):
    sizes = {"PAIRS": {SODIUM: [(None, 1), ("Ca", 1)]}, "TABLES": [SODIUM], "PLATES": 2}
    last = script("goals", made_up, job, 1, BUDGET=8, SQUARES=8, TIMED=4, **sizes)[-1]
    assert 0 <= float(re.search(rf"{method} (\S+) ±", last)[1]) <= 8


def test_moving(script, made_up):
    said = script("moving", made_up, TARGETS=5000, PERIODS=2, LOOKS=15, SIDE=40, FIXES=9)
    assert len(said) == 4 + 2 + 6
    for line in said[0], said[4]:
        true, reported, _ = numbers(line)
        assert true == pytest.approx(reported, abs=0.02)


@on_linux
def test_routes(script, made_up):
    day, *flights, small = script("routes", made_up, FLIGHT=4, FAR=9, CASES=2, SIDE=50)
    assert 0 < int(re.search(r"cost (\d+)", day)[1]) <= 480
    assert len(flights) == 9
    assert all(0.5 < numbers(line)[0] <= 1 for line in flights)
    assert numbers(small) == [1, 1]


def test_described_molecules_and_tiles(script, made_up, tiles, tiny_encoder, monkeypatch):
    monkeypatch.setattr("diffatd.encoders.pictures.DEFAULT", str(tiny_encoder))
    said = script("described", made_up, "molecules", MOLECULES=["acids"], SEEDS=2)
    said += script("described", made_up, "tiles", RUNS=2, WANTED=2, REVIEWS=4)
    assert len(said) == 6
    assert all(0 <= numbers(line)[0] <= 1 for line in said)


def test_described_plate(script, made_up):
    said = script("described", made_up, "plate", LIBRARY=20, PLATE=2)
    assert [line.split(", ")[-1] for line in said] == ["exit status 0"] * 2


@pytest.mark.usefixtures("chromium")
def test_described_review(script, made_up, tiles, tiny_encoder, monkeypatch):
    monkeypatch.setattr("diffatd.encoders.pictures.DEFAULT", str(tiny_encoder))
    (said,) = script("described", made_up, "review", FILES=9, KEYS=2, PAUSES=[0])
    assert re.search(r"most ms \[( *\d+\.){3}\]", said)


@pytest.mark.usefixtures("chromium")
def test_page(script):
    _, said = script("page", GRIDS=[(8, 3)], CLICKS=2, FRAMES=2, LATER=1)
    assert re.fullmatch(r"\| 8x8, 3 measured (\| \d+ ms ){3}\| [\d.]+ s \|", said)


@pytest.fixture
def suites(script, made_up, monkeypatch):
    monkeypatch.setattr("diffatd.bench.regions.TRAINING", 2)
    script("suites", made_up, "suites")
    return Path("suites")


@pytest.mark.usefixtures("no_workers")
def test_suites_and_their_searches(script, suites):
    counts = {name: len(Suite.read(suites / name).entries()) for name in ("mnist", "species")}
    assert counts == {"mnist": 3, "species": 1}
    budgets = dict.fromkeys(("mnist", "species", "faces"), (2,))
    sizes = {"BUDGETS": budgets, "RATES": budgets | {"species-hint": (2,)}}
    script("searches", suites, "out", "unaided", "hinted", "digits", **sizes)
    for table, count in {"unaided": 3 * 4, "hinted": 2, "digits": 1}.items():
        rates = [float(row["success_rate"]) for row in rows(f"out/{table}/summary.csv")]
        assert [0 <= rate <= 1 for rate in rates] == [True] * count


@pytest.mark.usefixtures("no_workers")
def test_workers(script, suites):
    assert numbers(script("workers", suites, BUDGETS=[2])[-1])[0] > 0


def test_planning(script, suites):
    said = [numbers(line) for line in script("planning", suites, BUDGET=16, COST_BUDGET=12)]
    assert said[2][0] == pytest.approx(said[0][0] - said[1][0], abs=2e-3)
    assert said[4][0] == pytest.approx(said[3][0] - said[3][2], abs=2e-3)


def test_speed(script):
    said = script("speed", BUDGET=3, DIGITS=digits()[:1])
    assert {"auto", "diffatd"} <= {line.split("  ")[0] for line in said}
    assert all(ms > 0 and 0 <= rate <= 1 for ms, rate in map(numbers, said))


def test_pace(script, made_up):
    sizes = {"ROUNDS": 1, "STEPS": 3, "LARGE": 40, "LIBRARY": 30, "BITS": 16, "TOLD": 5, "PLATE": 3}
    said = script("pace", made_up, **sizes)
    assert [len(numbers(line)) for line in said] == [1] * 7


@on_linux
def test_scale(script):
    said = script("scale", SIDE=30, BUDGET=4)
    assert [line.split()[0] for line in said] == [
        "40",
        "flood-fill:",
        "auto:",
        "300",
        "flood-fill:",
        "auto:",
    ]


@on_linux
def test_sizes(script):
    sizes = {"BUDGET": 4, "SIDE": 40, "LAYERS": 3, "LIBRARY": 40, "TOLD": 9, "BATCH": 3}
    said = script("sizes", ProcessPoolExecutor=ThreadPoolExecutor, **sizes)
    assert [bool(re.search(r" s.* \| [\d.]+ GB \|$", line)) for line in said] == [True] * 5


@on_linux
def test_files(script):
    said = script("files", SIDES=[8], TOLD=9, RECORDS=[20])
    assert [line.split()[5] for line in said] == ["ask", "--help", "status", "tell", "occurrences"]


@on_linux
def test_libraries(script):
    new, status, *routes = script(
        "libraries", SITES=[30], BITS=16, RESULTS=5, SIDE=20, MAX_STOPS=10
    )
    assert new.startswith("30 sites: new takes")
    assert numbers(status)[0] > 0
    assert [5 < int(line.split()[0]) <= 12 for line in routes] == [True, True]


@on_linux
def test_latency(script, cli, monkeypatch):
    def command(folder, line):  # In this process. `test_files` runs the real one.
        monkeypatch.chdir(folder)
        return len(cli(*line.split())), 1

    sizes = {"SIDES": (12, 16, 20), "LARGEST": (16, 20), "STEPS": 3, "BATCH": 3}
    said = script("latency", MEASURED=30, ROWS=30, command=command, **sizes)
    assert said
    assert all(np.isfinite(numbers(line)[-1]) for line in said)


def test_growth(script):
    said = script("growth", USUAL=(100, 2, 2, 5), BUDGET=3)
    assert [line.split()[0] for line in said] == ["grid", "budget", "images", "sheet"]
    assert all(numbers(line)[-1] > 0 for line in said)


def test_estimators(script):
    *_, line = script("estimators", "pce")
    *errors, _, _ = numbers(line)
    assert len(errors) == 10
    assert max(map(abs, errors[2:])) < 1


def test_nuisance(script):
    pytest.importorskip("pyro")
    sizes = {"OUTCOMES": 16, "OUTER": [256], "INNER": [32], "TUNING": [1], "FRESH": [2]}
    targets = dict.fromkeys(("Line", "Drug", "Two models"), (1,))
    said = script("nuisance", METHODS=["pce"], TARGETS=targets, **sizes)
    assert len(said) == 1 + 5 + 1 + 3
    *_, ignoring, error = numbers(said[1])
    assert abs(error) < 0.05 < ignoring
    assert not re.search(r"\b(nan|inf)\b", "".join(said))


def test_maximum(script):
    _, *said = script("maximum", "sobol", "candidates", "box", 0, BUDGET=15)
    assert [-3.323 < numbers(line)[0] < 0 for line in said] == [True] * 3


def test_sequences(script):
    said = script("sequences", "location-finding", "location-finding", "random", "learned", 2)
    said += script("sequences", "death-process", "none", "greedy", 2)
    bounds = [numbers(line)[:3:2] for line in said]
    assert [lower <= upper for lower, upper in bounds] == [True] * 3


def test_sources(script):
    _, *said = script("sources", ROLLOUTS=8, POSTERIORS=1)
    assert [line.split()[1] for line in said] == ["random", "location-finding"]
    assert all(better <= worse for *_, better, _, worse in map(numbers, said))


def test_toolbox(script):
    pytest.importorskip("pyro")
    pytest.importorskip("batchbald_redux")
    designs = import_module("torch").tensor([[[0.0, 1.0]]])
    families = {"Normal": lambda kit, mean: kit.Normal(mean, 1.0)}
    *_, said = script("toolbox", "nmc", DESIGNS=designs, FAMILIES=families)
    assert numbers(said)[-1] < 0.05  # From Pyro's estimate.


def test_denoiser(script):
    _, *said = script("denoiser", ROUNDS=1, PARTICLES=1)
    assert [numbers(line) for line in said[::2]] == [[1], [1]]
    assert ["8 bits" in line for line in said] == [False, True] * 2


def test_cost(script, monkeypatch):
    monkeypatch.setitem(DiffATD.__init__.__kwdefaults__, "particles", 2)
    said = script("cost", episode=lambda *given: islice(episode(*given), 1))
    assert [line.split()[-1] for line in said] == ["100", "200", "200", "200"]
