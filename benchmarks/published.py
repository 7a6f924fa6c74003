"""Write the tables of docs/published.md, from the files in benchmarks/results/.

python benchmarks/published.py [out/paper]   # With a folder, its summaries are copied in first.
"""

import sys
from pathlib import Path
from runpy import run_path

import numpy as np

from diffatd.bench.summary import grouped, markdown, summarise

HERE = Path(__file__).parent
PAPER = run_path(str(HERE / "paper.py"))
PAGES = run_path(str(HERE / "pages.py"))
PAGE = HERE.parent / "docs" / "published.md"
figure_of = PAGES["figure_of"]
PRIORS = {"unet": "U-Net", "brief": "brief U-Net", "gaussian": "Gaussian prior"}
OCCUPIED = (20, 40), (40, 80), (80, 1025), (20, 1025)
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
        "budgets": (200, 250, 300),  # Printed as 100, 150 and 200, which its random row belies.
        "random": (0.199, 0.249, 0.292),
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


def searches_of(name):
    """From the finished jobs of paper.py, with each `policy` named as the table shows it."""
    stored, jobs = PAPER["read"](), [job for job in PAPER["JOBS"] if job.table == name]
    for job in jobs:
        mixed = any(other.suite == job.suite and other.kind != job.kind for other in jobs)
        for row in job.results(stored):
            policy = row["policy"]
            if name not in ("domains", "learned"):  # The others' headings say how they were run.
                policy = policy.replace(", correct=False", "").replace("(correct=False)", "")
            method = f"noise {row['noise']}" if row["noise"] else f"`{policy}`"
            theirs = published(job.suite, policy, row["noise"], job.budget)
            figures = {figure: float(row[figure]) for figure in PAPER["FIGURES"]}
            method += f", {PRIORS[job.kind]}" * (mixed and policy.startswith(PAPER["PAPER"]))
            yield row | figures | {"policy": method, "noise": "", "published": theirs}


def paper_table(name):
    """Each method is paired with the first."""
    searches = list(searches_of(name))
    if not searches:
        return "Not measured yet.\n"
    lines, suites = [], grouped(searches, "suite", "budget")
    for (suite, budget), rows in suites.items():
        for number, row in enumerate(summarise(rows)):
            theirs = next(one["published"] for one in rows if one["policy"] == row["policy"])
            opening = [""] * 3 if number else [f"`{suite}`", row["scenes"], budget]
            lines.append([*opening, *paper_cells(row), figure_of(theirs)])
    # One-pixel cells are never corrected, so a digit's search stands for both.
    digits = [
        row | {"policy": f"`{PAPER['uncorrected'](policy)}`"}
        for row in searches
        if (name, row["suite"]) == ("domains", "mnist")
        and (policy := row["policy"].strip("`")) in PAPER["PAPER"]
    ]
    pooled = [
        row | {"suite": "", "budget": 0, "scene": (row["suite"], row["scene"])}
        for row in searches + digits
    ]
    if name in ("domains", "guided") and len(suites) > 1:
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


def digits_table():
    headings, lines = PAGES["rates"]("digits")
    for line in lines:
        line.append(figure_of(published("mnist", "diffatd", "", int(line[2]))))
    return markdown([*headings, "Paper"], lines)


def with_error(values):
    values = np.array(list(values), float)
    return f"{figure_of(values.mean())} ± {figure_of(values.std(ddof=1) / len(values) ** 0.5)}"


def species_table():
    """Eq. 10 divides by the cells with target, as they are fewer than the budget."""
    searches, lines = list(searches_of("species")), []
    methods = grouped(searches, "policy")
    occupied = {
        row["scene"]: round(row["success_rate"] * row["attainable"] / row["paper_rate"])
        for row in searches
        if row["paper_rate"]
    }
    for least, above in OCCUPIED:
        scenes = {scene for scene, count in occupied.items() if least <= count < above}
        rates = (
            [r["success_rate"] for r in rows if r["scene"] in scenes] for rows in methods.values()
        )
        counts = [occupied[scene] for scene in scenes]
        lines.append([f"{min(counts)} to {max(counts)}", len(scenes), *map(with_error, rates)])
    return markdown(["Cells with a record", "Regions", *(name for (name,) in methods)], lines)


def labelling_table():
    lines = []
    for (rule,), rows in grouped(PAGES["results"]("labelling"), "rule").items():
        runs, compared = grouped(rows, "seed").values(), [r for r in rows if r["labels"] == "100"]
        reached = ([int(r["labels"]) for r in run if float(r["accuracy"]) >= 0.9] for run in runs)
        needed = sorted(min(labels, default=np.inf) for labels in reached)
        most = max(int(row["labels"]) for row in rows)
        said = [f"{n:.0f}" if n < np.inf else f"over {most}" for n in (np.median(needed), *needed)]
        accuracies = (with_error(r[key] for r in compared) for key in ("accuracy", "first_2000"))
        theirs = {"batch-bald": 90, "bald": 120}.get(rule, "")
        lines.append(
            [f"`{rule}`", said[0], ", ".join(said[1:]) * (needed[0] < np.inf), theirs, *accuracies]
        )
    headings = "Median", "Each seed", "Published", "Accuracy at 100 labels", "On the first 2,000"
    return markdown(["Rule", *headings], lines)


def table(name):
    own = {"digits": digits_table, "species": species_table, "labelling": labelling_table}
    return own[name]() if name in own else paper_table(name)


def page():
    return PAGES["filled"](PAGE, table)


if __name__ == "__main__":
    PAGES["collect"](sys.argv[1:])
    PAGE.write_text(page(), "utf-8")
