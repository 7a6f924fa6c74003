"""Write the tables of searches in docs/benchmarks.md, from the files in benchmarks/results/.

python benchmarks/tables.py [out/paper]   # With a folder, its summaries are copied in first.
"""

import csv
import re
import shutil
import sys
from pathlib import Path
from runpy import run_path

import numpy as np

from diffatd.bench.experiments import EXPERIMENTS
from diffatd.bench.summary import grouped, markdown, summarise

HERE = Path(__file__).parent
PAPER = run_path(str(HERE / "paper.py"))
TRIALS = run_path(str(HERE / "trials.py"))
CORPUS = run_path(str(HERE / "corpus_tables.py"))
PAGE = HERE.parent / "docs" / "benchmarks.md"
# Sarkar, Ji and Vorobeychik's figures: (suite, noise) to budgets, and each policy's rates at them.
PUBLISHED = {
    ("mnist", ""): {
        "budgets": (100, 150, 200),
        "diffatd": (0.732, 0.845, 0.968),
        "max-ent": (0.504, 0.629, 0.833),
        "greedy": (0.092, 0.413, 0.582),
        "random": (0.127, 0.152, 0.194),
        "diffatd(alpha=0.2)": (None, None, 0.923),
        "diffatd(alpha=5)": (None, None, 0.946),
        "bandit-ucb(block=1)": (0.003, 0.019, 0.092),
        "epsilon-greedy": (0.015, 0.039, 0.094),
    },
    ("mnist", "0,20"): {"budgets": (100, 150, 200), "diffatd": (0.732, 0.842, 0.967)},
    ("mnist", "0,30"): {"budgets": (100, 150, 200), "diffatd": (0.731, 0.840, 0.964)},
    ("mnist", "10,30"): {"budgets": (100, 150, 200), "diffatd": (0.730, 0.839, 0.962)},
    ("overhead", ""): {
        "budgets": (150, 180, 200, 250, 300),
        "diffatd": (0.454, 0.509, 0.542, 0.638, 0.731),
        "max-ent": (None, None, 0.463, 0.552, 0.609),
        "greedy": (None, None, 0.459, 0.596, 0.655),
        "random": (None, None, 0.199, 0.249, 0.292),
        "diffatd(alpha=0.2)": (None, None, 0.505, None, None),
        "diffatd(alpha=5)": (None, None, 0.482, None, None),
        "fullseg": (None, None, None, None, 0.873),
        "vlm(cells=10)": (0.338, 0.395, None, None, 0.568),
    },
    ("overhead", "0,20"): {"budgets": (200, 250, 300), "diffatd": (0.541, 0.615, 0.730)},
    ("overhead", "0,30"): {"budgets": (200, 250, 300), "diffatd": (0.514, 0.634, 0.738)},
    ("overhead", "10,30"): {"budgets": (200, 250, 300), "diffatd": (0.529, 0.632, 0.727)},
    ("overhead-256", ""): {
        "budgets": (100, 150, 200),
        "diffatd": (0.525, 0.611, 0.758),
        "max-ent": (0.391, 0.467, 0.576),
        "greedy": (0.478, 0.563, 0.607),
    },
    ("species", ""): {
        "budgets": (100, 150, 200),
        "diffatd": (0.495, 0.573, 0.640),
        "max-ent": (0.411, 0.504, 0.559),
        "greedy": (0.435, 0.528, 0.583),
        "random": (0.124, 0.137, 0.193),
    },
    ("skin", ""): {
        "budgets": (150, 200, 250, 300),
        "diffatd": (0.906, 0.897, 0.875, 0.864),
        "max-ent": (0.598, 0.582, 0.572, None),
        "greedy": (0.840, 0.826, 0.794, None),
        "random": (0.278, 0.266, 0.270, None),
        "diffatd(alpha=0.2)": (None, 0.847, None, None),
        "diffatd(alpha=5)": (None, 0.878, None, None),
        "fullseg": (0.730, 0.662, 0.615, 0.622),
    },
    ("faces", ""): {
        "budgets": (200, 250, 300),
        "diffatd": (0.457, 0.565, 0.641),
        "max-ent": (0.240, 0.351, 0.450),
        "greedy": (0.284, 0.352, 0.429),
        "random": (0.194, 0.244, 0.295),
        "diffatd(alpha=0.2)": (0.419, None, None),
        "diffatd(alpha=5)": (0.426, None, None),
    },
    ("chest", ""): {
        "budgets": (200, 250, 300),
        "diffatd": (0.307, 0.373, 0.414),
        "max-ent": (0.164, 0.219, 0.262),
        "greedy": (0.161, 0.201, 0.221),
        "random": (0.193, 0.250, 0.294),
    },
}


def figure_of(value, form=".3f"):
    return "" if value in (None, "") else short(format(float(value), form))


def results(name):
    with (HERE / "results" / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def paper_table(name):
    """From the finished jobs of paper.py. Each method is paired with the first."""
    stored, methods, searches = PAPER["read"](), {}, []
    for job in (job for job in PAPER["JOBS"] if job.table == name):
        for row in job.results(stored):
            method = f"noise {row['noise']}" if row["noise"] else f"`{row['policy']}`"
            method += ", Gaussian prior" * (job.kind == "gaussian")
            methods[method] = row["policy"] if job.kind == "unet" else None, row["noise"]
            figures = {figure: float(row[figure]) for figure in PAPER["FIGURES"]}
            searches.append(row | figures | {"policy": method, "noise": ""})
    if not searches:
        return "Not measured yet.\n"
    lines, suites = [], grouped(searches, "suite", "budget")
    for (suite, budget), rows in suites.items():
        for number, row in enumerate(summarise(rows)):
            theirs = published(suite, *methods[row["policy"]], int(budget))
            opening = [""] * 3 if number else [f"`{suite}`", row["scenes"], budget]
            lines.append([*opening, *paper_cells(row), figure_of(theirs)])
    pooled = [
        row | {"suite": "", "budget": 0, "scene": (row["suite"], row["scene"])}
        for row in searches
        if row["prior"].startswith("unet")
    ]
    if name == "domains" and len({row["scene"][0] for row in pooled}) > 1:
        for number, row in enumerate(summarise(pooled)):
            opening = [""] * 3 if number else ["All of these", row["scenes"], ""]
            lines.append([*opening, *paper_cells(row), ""])
    header = [
        "Suite",
        "Scenes",
        "Budget",
        "Method",
        "Success rate",
        "Less the first",
        "SD",
        "Paper",
    ]
    used = [n for n in range(len(header)) if any(line[n] for line in lines)]
    return markdown([header[n] for n in used], [[line[n] for n in used] for line in lines])


def paper_cells(row):
    def with_interval(name, form):
        mean, low, high = (figure_of(row.get(name + end), form) for end in ("", "_low", "_high"))
        return mean and f"{mean} ({low} to {high})"

    rates = with_interval("success_rate", ".3f"), with_interval("difference", "+.3f")
    return row["policy"], *rates, figure_of(row["seed_sd"])


def published(suite, policy, noise, budget):
    paper = PUBLISHED.get((suite, noise), {"budgets": ()})
    return dict(zip(paper["budgets"], paper.get(policy, ()), strict=False)).get(budget)


# Each table's file, its columns, and the column whose lead over the best of some others is shown.
SIMPLE = ["processes", "forest", "regression", "flood fill"]
PAIRED = {
    "known": ("known", ["auto", *SIMPLE], SIMPLE),
    "blind": ("known", ["auto, no layers", "flood fill"], ["flood fill"]),
    "reversed": ("known", ["reversed hint", "auto, no layers"], ["auto, no layers"]),
    "mistaken": ("known", ["layer as hint", "auto, no layers"], ["auto, no layers"]),
    "earlier": ("earlier", ["with earlier", "alone"], ["alone"]),
}


def paired_table(file, methods, rivals):
    stored, lines = TRIALS["read"](HERE / "results" / f"{file}.csv"), []
    for row in dict.fromkeys(row for row, _ in list(stored)):
        own, others = stored[row, methods[0]], [stored[row, rival] for rival in rivals]
        if own and any(others):
            best = max(filter(None, others), key=lambda scores: np.nanmean([*scores.values()]))
            leads = [own[seed] - best[seed] for seed in own]
            cells = [stored[row, method].values() for method in methods]
            figures = (TRIALS["mean_of"](cell) if cell else "" for cell in [*cells, leads])
            lines.append([f"`{row}`", len(own), *map(short, figures)])
    lead = "Difference" if len(rivals) == 1 else "`auto` less the best of these"
    return markdown(["Search", "Runs", *map(str.capitalize, methods), lead], lines)


def missed_table():
    stored = TRIALS["read"](HERE / "results" / "missed.csv")
    rows, methods = (list(dict.fromkeys(names)) for names in zip(*stored, strict=True))
    lines = [
        [f"`{row}`", len(stored[row, "auto"])]
        + [short(TRIALS["mean_of"](s.values())) if (s := stored[row, m]) else "" for m in methods]
        for row in rows
    ]
    return markdown(["Search", "Runs", *map(str.capitalize, methods)], lines)


def ablations_table():
    stored, lines = TRIALS["read"](HERE / "results" / "ablations.csv"), []
    for (row, part), without in stored.items():
        if part != "auto":
            whole = stored[row, "auto"]
            gains = [whole[seed] - score for seed, score in without.items()]
            figures = (short(TRIALS["mean_of"](one)) for one in (whole.values(), gains))
            lines.append([part[0].upper() + part[1:], row, len(gains), *figures])
    return markdown(["Part", "Tried on", "Runs", "With it", "Its gain"], lines)


def stopping_table():
    lines = []
    for (row, method), runs in sorted(TRIALS["read"](HERE / "results" / "stopping.csv").items()):
        shares = [share for share in runs.values() if share == share]
        measured = short(TRIALS["mean_of"](map(abs, shares)))
        lines.append([row, method, len(shares), measured, sum(share < 0 for share in shares)])
    return markdown(["Scenes", "Method", "Runs", "Share of cells measured", "Runs too soon"], lines)


def remaining_table():
    lines = []
    for (row,), runs in sorted(grouped(results("remaining"), "row").items()):
        figures = np.array([list(run.values())[2:] for run in runs], float).T
        left, estimate, low, high, error, variance = figures
        ratio, width = np.median((estimate + 1) / (left + 1)), np.median((high + 1) / (low + 1))
        inside = f"{np.mean((low <= left) & (left <= high)):.0%}"
        spread = "" if "audit" in row else f"{(error.sum() / variance.sum()) ** 0.5:.2f}"
        width = f"{width:.1f}" if width < 100 else "over 100"
        lines.append(
            [row, len(runs), f"{np.median(left):,.0f}", f"{ratio:.2f}", inside, width, spread]
        )
    headings = "Truly left", "Estimate over that", "Inside the interval", "High end over low"
    return markdown(["Search", "Runs", *headings, "A cell's error over its uncertainty"], lines)


def short(figure):
    return re.sub(r"\b0\.", ".", figure)


def table(name):
    own = {
        "ablations": ablations_table,
        "missed": missed_table,
        "stopping": stopping_table,
        "remaining": remaining_table,
    }
    if name in own:
        return own[name]()
    if name in ("corpus", "batches", "behind", "left"):
        return short(CORPUS["Results"](HERE / "results" / "corpus.csv").tables()[name])
    if name in PAIRED:
        return paired_table(*PAIRED[name])
    if name in {job.table for job in PAPER["JOBS"]}:
        return paper_table(name)
    rows, form = results(name), ".2f" if name in EXPERIMENTS else ".3f"
    policies, lines = list(dict.fromkeys(row["policy"] for row in rows)), []
    for (suite, budget), group in grouped(rows, "suite", "budget").items():
        rates = {row["policy"]: row["success_rate"] for row in group}
        ends = [(r["success_rate_low"], r["success_rate_high"]) for r in group]
        width = max((float(high) - float(low) for low, high in ends if low), default=None)
        figures = [*map(rates.get, policies), width and width / 2]
        figures += [published(suite, "diffatd", "", int(budget))] * (name == "digits")
        lines.append(
            [f"`{suite}`", group[0]["scenes"], budget, *(figure_of(f, form) for f in figures)]
        )
    headings = [*(re.sub(r"^\S+", r"`\g<0>`", policy) for policy in policies), "±"]
    return markdown(
        ["Suite", "Scenes", "Budget", *headings, *["Paper"] * (name == "digits")], lines
    )


def page():
    """With each table put between its two marks."""
    marked = r"(<!-- (\w+) -->\n).*?(<!-- end -->)"
    text = PAGE.read_text("utf-8")
    return re.sub(marked, lambda m: f"{m[1]}\n{table(m[2])}\n{m[3]}", text, flags=re.S)


if __name__ == "__main__":
    for summary in Path(sys.argv[1]).glob("*/summary.csv") if sys.argv[1:] else ():
        shutil.copy(summary, HERE / "results" / f"{summary.parent.name}.csv")
    PAGE.write_text(page(), "utf-8")
