"""The tables that sum up corpus.py's results."""

import csv
from collections import defaultdict

import numpy as np

from diffatd.bench.summary import markdown

SIMPLE = "random", "flood fill", "processes", "forest"
BEHIND = 0.8


class Results:
    def __init__(self, path):
        self.scores, self.groups = defaultdict(dict), defaultdict(dict)
        self.totals = defaultdict(lambda: defaultdict(list))
        with path.open(newline="") as file:
            for row in csv.DictReader(file):
                name, method = row["problem"], row["method"]
                self.scores[method].setdefault(name, []).append(float(row["score"]))
                self.groups[f"`{row['family']}`"][name] = None
                self.groups["Set aside" if row["aside"] == "1" else "Tuned on"][name] = None
                if row["left"]:
                    figures = [float(row[key]) for key in ("left", "estimate", "low", "high")]
                    self.totals[method][name].append(figures)
        self.groups = dict(sorted(self.groups.items(), key=lambda item: item[0][0] != "`"))
        self.groups["All"] = self.scores["auto"]

    def runs(self, method, names):
        """(problems, seeds)."""
        return np.array([self.scores[method][name] for name in names])

    def families(self, methods):
        """The last method is paired with the one before it."""
        lines = []
        for group, names in self.groups.items():
            runs = [self.runs(method, names) for method in methods]
            gains = (runs[-1] - runs[-2]).mean(0)
            gain = f"{gains.mean():+.3f} ± {gains.std(ddof=1) / len(gains) ** 0.5:.3f}"
            lines.append([group, len(names), *(f"{one.mean():.3f}" for one in runs), gain])
        return markdown(["", "Problems", *map(str.capitalize, methods), "Difference"], lines)

    def behind(self):
        """The problems on which the default is more than a fifth behind a simple method."""
        lines = []
        for name in self.scores["auto"]:
            means = {method: np.mean(runs[name]) for method, runs in self.scores.items()}
            if means["auto"] < BEHIND * means[best := max(SIMPLE, key=means.get)]:
                figures = (f"{means[method]:.3f}" for method in ("auto", "release", "random", best))
                lines.append([f"`{name}`", *figures, best])
        return markdown(["Problem", "Auto", "Release", "Random", "The best", "Which is"], lines)

    def left(self):
        lines = []
        for method in ("release", "auto"):
            left, estimate, low, high = 1 + np.array([*self.totals[method].values()]).T
            inside, off = (low <= left) & (left <= high), np.exp(abs(np.log(estimate / left)))
            spreads = (
                f"{one:.2f}" for one in (*np.quantile(off, [0.5, 0.9]), np.median(high / low))
            )
            mostly_wrong = np.count_nonzero(inside.mean(0) < 0.5)
            lines.append([method.capitalize(), f"{inside.mean():.0%}", mostly_wrong, *spreads])
        headings = "Inside the interval", "Problems where under half are", "Off by a factor of"
        return markdown(["", *headings, "Its 90th percentile", "High end over low"], lines)

    def tables(self):
        return {
            "corpus": self.families([*SIMPLE, "release", "auto"]),
            "batches": self.families(["release in batches", "auto in batches"]),
            "behind": self.behind(),
            "left": self.left(),
        }
