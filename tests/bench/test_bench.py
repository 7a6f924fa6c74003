import csv
import json
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

from diffatd.bench.summary import summarise

POLICIES = """
import os
import numpy as np
from diffatd import Scores

class Column:
    def __init__(self, col=0, fault=None):
        self.col, self.fault = col, fault

    def score(self, state, rng):
        if self.fault and state.seed == 1 and not os.path.exists("mended"):
            os._exit(1) if self.fault == "crash" else 1 / 0
        return Scores(np.ones(state.free.shape) * (np.arange(state.grid.cols) == self.col))

class Slow(Column):
    def score(self, state, rng):
        __import__("time").sleep(0.05)
        return super().score(state, rng)
"""
BENCH = (
    "bench",
    "--images",
    "images",
    "--masks",
    "masks",
    "--cell",
    2,
    "--budget",
    4,
    "--out",
    "out",
)


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch, clouds):
    """Scene n has target in its first n of four columns of cells. One name is like a formula."""
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(["=a", "b", "c"]):
        mask = np.broadcast_to(np.arange(8) < 2 * number, (8, 8))
        for folder, pixels, suffix in (
            ("images", clouds(1, 8, 8)[0], "tif"),
            ("masks", mask, "png"),
        ):
            (tmp_path / folder).mkdir(exist_ok=True)
            Image.fromarray(pixels).save(tmp_path / folder / f"{name}.{suffix}")
    (tmp_path / "mine.py").write_text(POLICIES)


def table(name="out/results.csv"):
    with open(name, encoding="utf-8-sig") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def rates(name="out/results.csv"):
    return [(r["scene"], r["policy"], r["seed"], r["success_rate"]) for r in table(name)]


def test_the_figures_are_those_worked_out_by_hand(cli, tmp_path):
    said = cli(*BENCH, "--policy", "raster", "--policy", "mine:Column(col=1)", "--workers", 1)
    assert [row[::3] for row in rates()] == [
        *[("'=a", "")] * 2,
        *[("b", "0.25"), ("b", "0.0"), ("c", "0.5"), ("c", "1.0")],
    ]
    raster, mine = table("out/summary.csv")
    assert (raster["success_rate"], raster["scenes"], raster["no_target"]) == ("0.375", "2", "1")
    assert [mine[f"difference{end}"] for end in ("", "_low", "_high")] == ["0.125", "-0.25", "0.5"]
    assert float(mine["memory_mb"]) > 10
    assert "0.375 (0.250 to 0.500)" in said
    assert Image.open(tmp_path / "out/curves.png").width > 400


@pytest.mark.usefixtures("no_workers")
def test_scenes_are_drawn_at_random_by_the_seed(cli):
    def drawn(count, *words):
        cli(*BENCH, "--policy", "raster", "--workers", 1, "--scenes", count, *words)
        return [row["scene"] for row in table()]

    firsts = [drawn(1, "--draw", seed) for seed in (0, 1, 5)]
    assert len({name for (name,) in firsts}) == 3
    assert drawn(2, "--draw", 5)[:1] == firsts[2]
    assert drawn(2) == ["'=a", "b"]


def test_the_bootstrap_interval_is_the_normal_one_for_many_scenes(rng):
    values = rng.normal(0.5, 0.1, 400)
    fixed = {"suite": "s", "noise": "", "budget": 1, "policy": "p", "attainable": 1, "seed": 0}
    fixed |= dict.fromkeys(["paper_rate", "ms_per_cell", "memory_mb", "unusable"], 0)
    (row,) = summarise([fixed | {"scene": n, "success_rate": v} for n, v in enumerate(values)])
    width = row["success_rate_high"] - row["success_rate_low"]
    assert width == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.07)


@pytest.mark.parametrize(("fault", "cause"), [("error", "ZeroDivision"), ("crash", "worker died")])
def test_a_failed_search_loses_no_other_and_is_tried_again(cli, tmp_path, fault, cause):
    command = (*BENCH, "--policy", f"mine.py:Column(fault={fault})", "--workers", 1)
    assert "1 of 3 searches failed" in cli(*command, fails=True)
    assert [cause in row["error"] for row in table()] == [False, True, False]
    assert table()[2]["success_rate"] == "1.0"
    (tmp_path / "mended").touch()
    cli(*command)
    assert [row["error"] for row in table()] == [""] * 3
    assert (tmp_path / "out/searches.jsonl").read_text().count("key") == 4


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C as a POSIX signal")
@pytest.mark.usefixtures("no_workers")  # Only the run that is interrupted has them.
def test_an_interrupted_run_resumes_and_a_changed_scene_is_run_again(cli, tmp_path):
    command = [*map(str, BENCH), "--policy", "mine:Slow", "--seeds", "4", "--workers", "1"]
    journal = tmp_path / "out/searches.jsonl"
    # A job that is started in the background inherits deafness to Ctrl-C.
    hearing = (
        "import signal as s; s.signal(2, s.default_int_handler); import diffatd.cli as c; c.main()"
    )
    with subprocess.Popen([sys.executable, "-c", hearing, *command]) as child:
        while child.poll() is None and not (
            journal.exists() and journal.read_text().count("key") > 1
        ):
            time.sleep(0.02)
        child.send_signal(signal.SIGINT)
    assert 1 <= len(table()) < 12
    journal.write_text(journal.read_text() + '\n{"key": "cut sho')
    cli(*command)
    assert len(table()) == journal.read_text().count('"row"') == 12
    Image.new("L", (8, 8), 255).save(tmp_path / "masks/b.png")
    cli(*command)
    assert journal.read_text().count('"row"') == 16


def test_dask_gives_the_same_results_though_a_worker_is_killed(cli, tmp_path):
    distributed = pytest.importorskip("distributed")
    slow = f"{tmp_path / 'mine.py'}:Slow"
    command = (*BENCH, "--policy", "auto", "--policy", slow, "--policy", "random", "--seeds", 2)
    cli(*command, "--noise", "0,9", "--workers", 2)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        victim, journal = next(iter(cluster.workers.values())).pid, tmp_path / "far/searches.jsonl"
        words = [
            *command,
            "--noise",
            "0,9",
            "--scheduler",
            cluster.scheduler_address,
            "--out",
            "far",
        ]
        with subprocess.Popen([sys.executable, "-m", "diffatd", *map(str, words)]) as child:
            while child.poll() is None and not journal.exists():
                time.sleep(0.01)
            pytest.importorskip("psutil").Process(victim).kill()
            assert journal.read_text().count("key") < 18
    assert child.returncode == 0
    assert rates("far/results.csv") == rates()


@pytest.mark.usefixtures("no_workers")
def test_a_suite_file_fits_its_prior_once(cli, tmp_path):
    keys = {"images": "../images", "masks": "../masks", "train": "../images", "prior": "gaussian"}
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    (tmp_path / "mnist").mkdir()
    (tmp_path / "mnist/suite.toml").write_text(
        "\ufeff" + "\r\n".join([*lines, "budgets = [3, 5]"]), "utf-8"
    )
    cli("bench", "mnist", "--policy", "ucb", "--scenes", 1, "--out", "out", "--workers", 1)
    assert [(row["suite"], row["budget"]) for row in table()] == [("mnist", "3"), ("mnist", "5")]
    (prior,) = (tmp_path / "out/priors").iterdir()
    fitted = prior.stat().st_mtime_ns
    words = ("--suites", ".", "--out", "out", "--only", "mnist", "--budget", 3, "--workers", 1)
    cli("experiment", "noise", *words, "--scenes", 2, "--policy", "diffatd(steps=3)")
    assert [row["noise"] for row in table("out/noise/summary.csv")] == ["", "0,20", "0,30", "10,30"]
    assert (tmp_path / "out/noise/reconstruction.png").exists()
    assert [file.stat().st_mtime_ns for file in prior.parent.iterdir()] == [fitted]
    assert "lacks overhead" in cli("experiment", "noise", "--suites", ".", fails=True)


def test_mistakes_are_reported_before_any_search(cli, tmp_path, monkeypatch):
    def refused(*words):
        error = cli(*BENCH, *words, fails=True)
        assert not (tmp_path / "out/searches.jsonl").exists()
        return error

    assert "Unknown policy 'atuo'" in refused("--policy", "atuo")
    assert "alhpa" in refused("--policy", "diffatd(alhpa=2)")
    assert "Cannot import" in refused("--policy", "mine:Missing")
    assert "from a prior" in refused("--policy", "diffatd")
    assert "--train" in refused("--prior", "gaussian")
    assert "16" in refused("--budget", 17)
    monkeypatch.setattr("diffatd.bench.workers.CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "Cannot reach" in refused(
            "--scheduler", f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        )
    Image.new("L", (9, 8)).save(tmp_path / "masks/c.png")
    assert "c.png is 8x9 pixels" in refused()
    (tmp_path / "masks/c.png").rename(tmp_path / "masks/d.png")
    assert "no mask for c.tif" in refused()
    (tmp_path / "images/c.tif").unlink()
    assert "no image for the mask d.png" in refused()
    (tmp_path / "masks/d.png").rename(tmp_path / "masks/b_2.png")
    assert "no image for the mask b_2.png" in refused()
    (tmp_path / "a.toml").write_text('images = "images"\nmasks = "masks"\nbudget = 3')
    assert "it has budget" in cli("bench", "a.toml", fails=True)


def test_an_edited_policy_is_run_again(cli, tmp_path):
    command = [sys.executable, "-m", "diffatd", *map(str, BENCH), "--policy", "mine.py:Column"]
    for code, rate in ((POLICIES, "1.0"), (POLICIES.replace("col=0", "col=1 + 2"), "0.0")):
        (tmp_path / "mine.py").write_text(code)
        subprocess.run([*command, "--workers", "1"], check=True)
        assert rates()[1][3] == rate


def test_swapped_folders_are_noticed(cli, tmp_path):
    for folder, name in (("images", "=a.tif"), ("masks", "=a.png")):
        (tmp_path / folder / name).unlink()
    swapped = ("bench", "--images", "masks", "--masks", "images", "--budget", 4)
    assert "swapped" in cli(*swapped, fails=True)
