"""Several outcomes, a list that grows, and a backtest, from the shell."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    """Two tables of reactions, of which every fifth is measured."""
    monkeypatch.chdir(tmp_path)
    for name, numbers in (("runs.csv", range(40)), ("more.csv", range(40, 43))):
        rows = [
            [
                f"R{n}",
                20 + n,
                ["DMF", "THF", "1"][n % 3],
                f"{n:03}",
                *(["", ""] if n % 5 else [2 * n, "<0.5"]),
            ]
            for n in numbers
        ]
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows(
                [["id", "heat", "solvent", "vial", "yield", "impurity"], *rows]
            )


def test_a_campaign_with_two_outcomes(cli):
    aims = "--goal", "yield=high", "--goal", "impurity=low", "--threshold", "yield=50,impurity=2"
    known = "--results", "yield", "--results", "impurity"
    said = cli(
        "new",
        "r.atd",
        "--sites",
        "runs.csv",
        "--budget",
        6,
        "--outcomes",
        "yield,impurity=value",
        *aims,
        *known,
    )
    assert "seeking places with yield of 50 or higher and impurity of 2 or lower" in said
    assert "Measured 0 of 6, 0 pending, 8 from before, found 3." in said
    cli("ask", "r.atd", "-n", 2, "--out", "plate.csv")
    rows = list(csv.DictReader(Path("plate.csv").read_text().splitlines()))
    assert [(row["heat"], row["vial"], row["yield"]) for row in rows] == [
        (str(20 + (n := int(row["id"][1:]))), f"{n:03}", "") for row in rows
    ]
    told = cli("tell", "r.atd", "--id", rows[0]["id"], "--outcome", "yield=71,impurity=<=0.4")
    assert "Recorded yield 71, impurity <0.4" in told
    assert "Added 3 site(s), which makes 43." in cli("add", "r.atd", "more.csv", *known)
    assert "already has the id R40" in cli("add", "r.atd", "more.csv", fails=True)
    said = cli("status", "r.atd", "--forecast")
    assert "The best measured:\n  R40  yield 80, impurity <0.5; passes" in said
    assert "The most promising:" in said
    cli("set", "r.atd", "--goal", "yield=20..30")
    status = json.loads(cli("status", "r.atd", "--json"))
    assert (status["goal"], status["found"], status["measured"]) == ({"yield": [20, 30]}, 2, 1)
    assert (
        cli("export", "r.atd", "--what", "best").splitlines()[0] == "order,id,yield,impurity,passes"
    )
    cli("set", "r.atd", "--goal", "yield=high,impurity=low")
    cli("report", "r.atd", "--out", "r.html")
    assert all(part in Path("r.html").read_text() for part in ("The trade-off", "&lt;0.4"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--outcome", "frog=1,5"], "'1,5' is not a number"),
        (["--outcome", "frog=1", "--outcome", "frog=2"], "once for each outcome"),
        (["--outcome", "toad=1"], "no outcome 'toad'"),
        (["--outcome", "frog=1", "--effort", "0"], "effort must be a positive"),
    ],
)
def test_a_mistyped_result_is_refused(cli, words, cause):
    cli(
        "new",
        "r.atd",
        "--shape",
        "4x4",
        "--budget",
        6,
        "--outcomes",
        "frog,newt=count",
        "--goal",
        "each",
    )
    assert cause in cli("tell", "r.atd", "--row", 0, "--col", 0, *words, fails=True)


@pytest.mark.usefixtures("no_workers")
def test_a_table_is_backtested_in_plates_beside_the_simple_methods(cli):
    x = np.random.default_rng(0).random((300, 2))
    np.savetxt("t.csv", np.c_[x, x.sum(1)], "%.6f", ",", header="a,b,signal", comments="")
    words = "--target", "signal", "--outcomes", "value", "--budget", 30, "--workers", 1
    scores = {}
    for batch in (5, 30):
        cli("bench", "--sites", "t.csv", *words, "--batch", batch)
        rows = csv.DictReader(Path("out/bench/results.csv").read_text().splitlines())
        scores[batch] = {row["policy"]: float(row["success_rate"]) for row in rows}
    assert list(scores[5]) == ["auto", "forest", "similar", "random"]
    assert min(scores[5]["auto"], scores[5]["forest"]) > 0.4 > scores[5]["random"]
    assert max(scores[30].values()) < 0.35  # In one plate there is nothing to learn from.
