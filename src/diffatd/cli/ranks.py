"""The best measured places and the most promising ones, as `status` prints them."""

from typing import Any

import diffatd

MOST_ROWS = 5


def shown_goal(search: "diffatd.Search", outcome: str | None) -> tuple[str, Any]:
    """What an outcome is called, by default the lead, and its goal."""
    from diffatd.campaign.several import Several
    from diffatd.search.access import reading

    with reading(search) as now:
        if not isinstance(kind := now.ledger.outcome, Several):
            return "outcome", kind.goal
    name = outcome or kind.lead
    return name, kind.aims[name].goal if name in kind.aims else None


def best_text(search: "diffatd.Search") -> str:
    def line(row: dict[str, Any]) -> str:
        marks = [("passes", "passes"), ("front", "on the front")]
        return _values(row["outcome"]) + "".join(f"; {said}" for key, said in marks if row.get(key))

    return _table(
        "The best measured", {_place(row): line(row) for row in search.table("best")[:MOST_ROWS]}
    )


def promising_text(search: "diffatd.Search") -> str:
    def line(expected: Any, doubt: Any) -> str:
        if isinstance(expected, dict):
            return ", ".join(f"{name} {line(expected[name], doubt[name])}" for name in expected)
        return "unknown" if expected is None else f"{expected:.4g} ± {doubt:.2g}"

    rows = search.table("promising")[:MOST_ROWS]
    return _table(
        "The most promising", {_place(r): line(r["expected"], r["uncertainty"]) for r in rows}
    )


def _values(outcome: Any) -> str:
    from diffatd.campaign.words import listed

    if not isinstance(outcome, dict):
        return outcome if isinstance(outcome, str) else f"{outcome:.6g}"
    many = len(outcome) > 8  # As of species, of which most are absent.
    return listed([f"{name} {_values(one)}" for name, one in outcome.items() if one or not many], 8)


def _place(row: dict[str, Any]) -> str:
    return str(row["id"]) if "id" in row else "({row}, {col})".format(**row)


def _table(title: str, lines: dict[str, str]) -> str:
    width = max(map(len, lines), default=0)
    rows = (f"\n  {place:{width}}  {line}".rstrip() for place, line in lines.items())
    return f"{title}:{''.join(rows)}" * bool(lines)
