"""A benchmark's files."""

import math
from collections.abc import Sequence
from typing import Any

from diffatd.base.outputs import Outputs
from diffatd.bench.plan import Planned
from diffatd.bench.summary import SETTING, grouped, summarise, table
from diffatd.bench.task import Row
from diffatd.formats.sheets.writing import csv_text
from diffatd.policies import DiffATD
from diffatd.search.simulation import simulate
from diffatd.views.curves import curves_figure
from diffatd.views.reconstruction import reconstruction_figure
from diffatd.views.style import png

RESULTS = (
    *("suite", "scene", "policy", "budget", "seed", "noise", "success_rate", "paper_rate"),
    *("found", "attainable", "ms_per_cell", "memory_mb", "unusable", "error"),
)
SUMMARY = (
    *(*SETTING, "policy", "scenes"),
    *(name + end for name in ("success_rate", "difference") for end in ("", "_low", "_high")),
    *("paper_rate", "seed_sd", "ms_per_cell", "memory_mb", "no_target", "failed", "unusable"),
)
FILES = "results.csv", "summary.csv", "summary.md", "curves.png"
MAX_PANELS = 24


def write_results(rows: Sequence[Row], outputs: Outputs) -> str:
    """Writes the `FILES`, and returns the table."""
    summary = summarise(rows)
    for name, columns, lines in (("results", RESULTS, rows), ("summary", SUMMARY, summary)):
        tidy = ({column: _tidy(line.get(column)) for column in columns} for line in lines)
        outputs.write(f"{name}.csv", csv_text(columns, tidy).encode())
    outputs.write("summary.md", (text := table(summary)).encode())
    panels = {}
    scored = (row for row in rows if row.get("attainable"))
    for (suite, noise, budget), searches in list(grouped(scored, *SETTING).items())[:MAX_PANELS]:
        title = f"{suite}, budget {budget}" + (f", noise {noise}" if noise else "")
        panels[title, budget] = {
            policy: [[found / row["attainable"] for found in row["curve"]] for row in group]
            for (policy,), group in grouped(searches, "policy").items()
        }
    if panels:
        outputs.write("curves.png", png(curves_figure(panels)))
    return text


def write_reconstruction(planned: Sequence[Planned], outputs: Outputs) -> None:
    """Runs the last noisy search of each suite again, here, to see its particles."""
    searches: dict[str, Any] = {}
    for suite, each in {p.label["suite"]: p for p in planned if p.label["noise"]}.items():
        task = each.task(each.entry.read())
        search, noisy = task.search(DiffATD()), task.pixels()
        simulate(search, task.case.target, noisy)
        assert search.scores and search.scores.scene is not None  # noqa: PT018
        searches[suite] = task.case.pixels, noisy, search.measurements, search.scores.scene
    outputs.write("reconstruction.png", png(reconstruction_figure(searches)))


def _tidy(value: Any) -> Any:
    if isinstance(value, float):
        return None if math.isnan(value) else round(value, 6)
    return value
