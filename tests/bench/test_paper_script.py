"""benchmarks/paper.py, whose runs must add up over days without mixing priors."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from diffatd.policies import DiffATD


@pytest.fixture
def paper(tmp_path, monkeypatch, clouds):
    """With two jobs on three scenes, whose target is their top row of four."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    monkeypatch.chdir(tmp_path)
    suite, script = tmp_path / "suites" / "toy", import_module("paper")
    masks = np.broadcast_to(np.arange(4)[:, None] < 1, (3, 4, 4))
    for folder, images in {"images": clouds(3, 4, 4), "masks": masks}.items():
        (suite / folder).mkdir(parents=True)
        for number, image in enumerate(images):
            Image.fromarray(image).save(suite / folder / f"{number}.png")
    (suite / "suite.toml").write_text('images = "images"\nmasks = "masks"\ntrain = "images"')
    jobs = [
        script.Job("domains", "toy", 4, ("raster", "centre-out"), scenes=3),
        script.Job("alpha", "toy", 4, ("raster", "random"), scenes=2),
    ]
    for name, value in {"JOBS": jobs, "STEPS": 1, "RESULTS": tmp_path / "paper.csv"}.items():
        monkeypatch.setattr(script, name, value)
    return script


def test_runs_add_up_and_no_job_mixes_priors(paper, monkeypatch):
    def run(*jobs, fail=None):
        ran = []

        def counted(task):
            ran.append(task)
            return {"error": "failed"} if len(ran) == fail else perform(task)

        monkeypatch.setattr(paper, "perform", counted)
        paper.main(["suites", "priors", *jobs])
        return len(ran)

    perform = paper.perform
    assert [run("domains", fail=3), run("domains"), run("domains:toy")] == [6, 1, 0]
    assert run("alpha", fail=2) == 2  # It shares the searches by `raster`.
    Path("priors/toy.prior").unlink()
    monkeypatch.setattr(paper, "STEPS", 2)
    assert [run(), run()] == [4, 0]
    rows = paper.read()
    (old,), (new,) = ({row["prior"] for row in job.results(rows)} for job in paper.JOBS)
    assert old != new
    assert len(rows) == 6 + 4


def test_workers_give_the_same_rows(paper):
    def rates(*options):
        paper.RESULTS.unlink(missing_ok=True)
        paper.main(["suites", "priors", *options])
        return {key: row["success_rate"] for key, row in paper.read().items()}

    alone = rates()
    assert len(alone) == 6 + 2
    assert rates("--workers", "2") == alone


def test_a_table_has_only_finished_jobs_and_pairs_them(paper, monkeypatch):
    tables = import_module("published")
    monkeypatch.setattr(tables, "PAPER", vars(paper))
    paper.main(["suites", "priors", "domains"])
    assert tables.table("alpha") == "Not measured yet.\n"
    first, second = tables.table("domains").splitlines()[2:]
    assert first.startswith("| `toy` | 3 | 4 |")
    assert first.endswith("| 1.000 (1.000 to 1.000) |  |")
    assert second.endswith("| .000 (.000 to .000) | -1.000 (-1.000 to -1.000) |")


@pytest.mark.parametrize("name", ["Resampled", "Studious"])
def test_each_variant_changes_the_scores(paper, name, play, clouds, grey_prior):
    scene, totals = clouds(1, 16, 16)[0], []
    for policy in (DiffATD, getattr(import_module("readings"), name)):
        settings = {"cell": 2, "budget": 9, "prior": grey_prior, "policy": policy(steps=3)}
        totals.append(play(scene, scene > 128, **settings).scores.total)
    assert not np.allclose(*totals)
