"""The POST routes under /page/. Each acts only on the change that its button named."""

from collections.abc import Callable
from typing import Any

from diffatd.campaign import history, undoing
from diffatd.campaign.ledger import Ledger
from diffatd.search.access import change, reading
from diffatd.web.drawing import spot_at
from diffatd.web.handles import Handles

MOST_NAMED = 3


def undo(handles: Handles, *, event: int, index: int | None = None) -> dict[str, str]:
    """Any call, or a place's last change. An ask is taken back by releasing its places."""
    spot = None if index is None else spot_at(handles, index)
    with reading(handles.quick) as now:
        done = change(handles.quick, lambda ledger: undoing.take_back(ledger, spot, event))
        return _said(now.ledger, done)


def redo(handles: Handles, *, event: int) -> dict[str, str]:
    with reading(handles.quick) as now:
        return _said(now.ledger, change(handles.quick, lambda ledger: undoing.redo(ledger, event)))


def _said(ledger: Ledger, call: history.Call) -> dict[str, str]:
    spots = list(dict.fromkeys(event.cell for event in call if event.cell))
    now = [history.standing(ledger, spot) for spot in spots] if len(spots) <= MOST_NAMED else []
    return {"message": ". ".join([history.sentence(ledger, call), *now]) + "."}


ROUTES: list[Callable[..., Any]] = [undo, redo]
