"""Where a search stands, in maps and figures."""

from dataclasses import dataclass

from diffatd.grid import Cell
from diffatd.policies import Auto, Policy, Scores
from diffatd.policies.auto import outlook_of
from diffatd.policies.base import Map, scores_of
from diffatd.state import SearchState, next_rng


@dataclass(frozen=True, eq=False)
class Explanation:
    """Where a search stands. Maps are (rows, cols).

    All but `scores` come from `auto`'s models, whatever the policy.
    """

    expected: Map
    """Each cell's expected outcome, or its outcome if it is measured."""
    uncertainty: Map
    """The standard deviation of that outcome; 0 if it is measured."""
    scores: Scores
    """What the search's policy would choose by now."""
    weights: dict[str, float]
    """How much each model counts now. About 1 is full trust, and 0 is none."""
    unfound: float
    """The expected sum of the outcomes of all the cells that may yet be measured."""
    unfound_interval: tuple[float, float]
    """A 90% interval for it."""


def explain(state: SearchState, policy: Policy, outcomes: dict[Cell, float]) -> Explanation:
    from diffatd.beliefs.outlook import total

    outlook = outlook_of(state, policy.particles if isinstance(policy, Auto) else 0)
    expected, uncertainty, _ = outlook.maps()
    open_cells = state.free.copy()
    for cell in state.pending:
        open_cells[cell.row, cell.col] = True
    unfound, low, high = total(expected * open_cells, uncertainty * open_cells)
    if state.outcomes == "share":
        high = min(high, float(open_cells.sum()))
    for cell, outcome in outcomes.items():
        expected[cell.row, cell.col], uncertainty[cell.row, cell.col] = outcome, 0
    scores = scores_of(policy, state, next_rng(state))
    return Explanation(expected, uncertainty, scores, outlook.mixture.weights, unfound, (low, high))
