"""What sites are, where they are molecules or pictures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from diffatd.base.remarks import remark

MOST_LISTED = 100


@dataclass(frozen=True)
class Pictures:
    folder: str
    """Where they were when the search was made."""
    files: list[str]
    """Within the folder, with / between the parts of a path."""
    encoder: str
    scale: tuple[float, float]
    """The values that are shown as black and as white, in pictures of more than 8 bits."""


@dataclass(frozen=True)
class Encoded:
    features: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    """Each gives its column when called, as thousands of them at once would be large."""
    unreadable: tuple[int, ...] = ()
    """The sites whose features are unknown, and which so start out excluded."""


def say_unreadable(
    molecules: Mapping[str, list[str]], sites: Sequence[int], name: Callable[[int], str]
) -> None:
    """`name` says which site an index is."""
    if sites:
        lines = [
            f"{name(n)}: {', '.join(f'{texts[n]!r:.60}' for texts in molecules.values())}"
            for n in sites[:MOST_LISTED]
        ]
        lines += ["and more"] * (len(sites) > MOST_LISTED)
        said = f"{len(sites):,} site(s) are excluded, as their SMILES cannot be read:"
        remark("\n  ".join([said, *lines]))
