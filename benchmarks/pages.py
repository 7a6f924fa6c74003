"""What the scripts that write the docs' tables share."""

import csv
import re
import shutil
from pathlib import Path

from diffatd.bench.experiments import EXPERIMENTS
from diffatd.bench.summary import grouped

RESULTS = Path(__file__).parent / "results"


def short(figure):
    return re.sub(r"\b0\.", ".", figure)


def figure_of(value, form=".3f"):
    return "" if value in (None, "") else short(format(float(value), form))


def results(name):
    with (RESULTS / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def rates(name):
    """The headings and lines of a table with a success rate for each policy."""
    rows, form = results(name), ".2f" if name in EXPERIMENTS else ".3f"
    policies, lines = list(dict.fromkeys(row["policy"] for row in rows)), []
    for (suite, budget), group in grouped(rows, "suite", "budget").items():
        found = {row["policy"]: row["success_rate"] for row in group}
        ends = [(r["success_rate_low"], r["success_rate_high"]) for r in group]
        width = max((float(high) - float(low) for low, high in ends if low), default=None)
        figures = [*map(found.get, policies), width and width / 2]
        lines.append(
            [f"`{suite}`", group[0]["scenes"], budget, *(figure_of(f, form) for f in figures)]
        )
    headings = [re.sub(r"^\S+", r"`\g<0>`", policy) for policy in policies]
    return ["Suite", "Scenes", "Budget", *headings, "±"], lines


def filled(page, table):
    """The page's text, with each `table(name)` put between its two marks."""
    marked = r"(<!-- (\w+) -->\n).*?(<!-- end -->)"
    text = page.read_text("utf-8")
    return re.sub(marked, lambda m: f"{m[1]}\n{table(m[2])}\n{m[3]}", text, flags=re.S)


def collect(folders):
    """Copy in the summaries that searches.py wrote."""
    for folder in folders:
        for summary in Path(folder).glob("*/summary.csv"):
            shutil.copy(summary, RESULTS / f"{summary.parent.name}.csv")
