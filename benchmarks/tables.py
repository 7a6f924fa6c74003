"""Write the tables of searches in docs/benchmarks.md, from the files in benchmarks/results/.

python benchmarks/tables.py [out/paper]   # With a folder, its summaries are copied in first.
"""

import sys
from pathlib import Path
from runpy import run_path

import numpy as np

from diffatd.bench.summary import grouped, markdown

HERE = Path(__file__).parent
PAGES = run_path(str(HERE / "pages.py"))
TRIALS = run_path(str(HERE / "trials.py"))
CORPUS = run_path(str(HERE / "corpus_tables.py"))
PAGE = HERE.parent / "docs" / "benchmarks.md"
results, short = PAGES["results"], PAGES["short"]

# Each table's file, its columns, and the column whose lead over the best of some others is shown.
SIMPLE = ["processes", "forest", "regression", "flood fill"]
PAIRED = {
    "known": ("known", ["auto", *SIMPLE], SIMPLE),
    "blind": ("known", ["auto, no layers", "flood fill"], ["flood fill"]),
    "reversed": ("known", ["reversed hint", "auto, no layers"], ["auto, no layers"]),
    "mistaken": ("known", ["layer as hint", "auto, no layers"], ["auto, no layers"]),
    "cluttered": ("known", ["with noise", "auto"], ["auto"]),
    "earlier": ("earlier", ["with earlier", "alone"], ["alone"]),
    "misled": ("earlier", ["with reversed", "alone"], ["alone"]),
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
    return markdown(*PAGES["rates"](name))


def page():
    return PAGES["filled"](PAGE, table)


if __name__ == "__main__":
    PAGES["collect"](sys.argv[1:])
    PAGE.write_text(page(), "utf-8")
