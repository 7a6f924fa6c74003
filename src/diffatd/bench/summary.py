"""Searches into means, with bootstrap intervals and paired differences."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from diffatd.bench.task import Row

SETTING = ("suite", "noise", "budget")
RESAMPLES = 2000


def summarise(rows: Sequence[Row]) -> list[Row]:
    """A row for each policy in each setting. The first policy there is the one compared with.

    Scenes are the unit: seeds are averaged first. Those with no target are counted and left out.
    """
    summary = []
    for setting, searches in grouped(rows, *SETTING).items():
        first: dict[Any, float] | None = None
        for (policy,), group in grouped(searches, "policy").items():
            ran = [row for row in group if "error" not in row]
            scored = [row for row in ran if row["attainable"]]
            rates = _means(scored, "scene", "success_rate")
            row = dict(zip(SETTING, setting, strict=True)) | {
                "policy": policy,
                "scenes": len(rates),
            }
            row |= _interval("success_rate", rates.values())
            if first is not None:
                paired = (rate - first[scene] for scene, rate in rates.items() if scene in first)
                row |= _interval("difference", paired)
            first = rates if first is None else first
            trials = list(_means(scored, "seed", "success_rate").values())
            row |= {
                "paper_rate": _mean(_means(scored, "scene", "paper_rate").values()),
                "seed_sd": float(np.std(trials, ddof=1)) if len(trials) > 1 else None,
                "ms_per_cell": float(np.median([r["ms_per_cell"] for r in ran])) if ran else None,
                "memory_mb": max((r["memory_mb"] for r in ran), default=None),
                "no_target": len({r["scene"] for r in ran if not r["attainable"]}),
                "failed": len(group) - len(ran),
                "unusable": sum(r["unusable"] for r in ran),
            }
            summary.append(row)
    return summary


def grouped(rows: Iterable[Row], *keys: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def code(text: str) -> str:
    """A user's name for something, shown as it is."""
    plain = " ".join(text.replace("`", "'").split()).replace("|", r"\|")
    return f"`{plain}`" if plain else ""


def figure(value: float | None, form: str = ".3f") -> str:
    return "" if value is None else format(value, form)


def with_interval(row: Row, name: str, form: str = ".3f") -> str:
    if row.get(f"{name}_low") is None:
        return figure(row.get(name), form)
    return "{} ({} to {})".format(*(figure(row[name + end], form) for end in ("", "_low", "_high")))


def table(summary: Sequence[Row]) -> str:
    """Markdown, without the columns that are empty."""
    columns = {
        "Suite": [code(row["suite"]) for row in summary],
        "Noise": [row["noise"] for row in summary],
        "Budget": [row["budget"] for row in summary],
        "Policy": [code(row["policy"]) for row in summary],
        "Scenes": [row["scenes"] for row in summary],
        "Success rate (95% interval)": [with_interval(row, "success_rate") for row in summary],
        "Less the first policy": [with_interval(row, "difference", "+.3f") for row in summary],
        "SD over seeds": [figure(row["seed_sd"]) for row in summary],
        "Eq. 10": [figure(row["paper_rate"]) for row in summary],
        "ms a cell": [figure(row["ms_per_cell"], ".1f") for row in summary],
        "MB": [figure(row["memory_mb"], ".0f") for row in summary],
        "No target": [row["no_target"] or "" for row in summary],
        "Failed": [row["failed"] or "" for row in summary],
        "Unusable replies": [row["unusable"] or "" for row in summary],
    }
    shown = {name: cells for name, cells in columns.items() if any(cell != "" for cell in cells)}
    return markdown(list(shown), zip(*shown.values(), strict=True))


def _means(rows: Sequence[Row], by: str, name: str) -> dict[Any, float]:
    return {
        key: float(np.mean([r[name] for r in group])) for (key,), group in grouped(rows, by).items()
    }


def _mean(values: Iterable[float]) -> float | None:
    return math.fsum(listed) / len(listed) if (listed := list(values)) else None


def _interval(name: str, values: Iterable[float]) -> Row:
    sample = np.array(list(values))
    if len(sample) < 2:
        return {name: _mean(sample)}
    rng = np.random.default_rng(0)
    means = np.concatenate(
        [rng.choice(sample, (100, len(sample))).mean(1) for _ in range(RESAMPLES // 100)]
    )
    low, high = np.quantile(means, [0.025, 0.975]).tolist()
    return {name: _mean(sample), f"{name}_low": low, f"{name}_high": high}
