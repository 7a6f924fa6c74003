"""Opening an area again, without the lake or the land beyond the study area that lies in it."""

from itertools import pairwise

import numpy as np

from diffatd.base.arrays import Mask
from diffatd.campaign.events import Kind
from diffatd.campaign.ledger import Ledger


def closed_since(ledger: Ledger, kind: Kind) -> Mask:
    """All that was ever `"excluded"` or `"blocked"` during the search, and not by its making."""
    since, first = np.zeros(ledger.space.size, bool), ledger.settings.initial_events
    if kind == "blocked":  # Each such event has all the barriers of its time.
        for old, new in pairwise([None, *ledger.blockings]):
            if new and new.number >= first:
                since |= new.barriers & ~old.barriers if old else new.barriers
        return since
    for number in ledger.undoable:
        if number >= first and ledger.events[number].kind == kind:
            since[ledger.events[number].area] = True
    return since


def reopened(ledger: Ledger, area: Mask, kind: Kind) -> Mask:
    """Of a flat area, what was closed during the search; or if none of it was, then all of it."""
    later = area & closed_since(ledger, kind)
    return later if later.any() else area
