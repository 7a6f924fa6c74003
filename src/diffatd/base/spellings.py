"""Which labels are one category, typed in several ways."""

import re
from collections import Counter
from collections.abc import Iterable
from unicodedata import normalize

from diffatd.base.remarks import remark

ANSWERS = {"y", "n", "yes", "no"}
_WORD = re.compile(r"(?<![^\s_/-])[^\W\d_]{3,}(?=\d*(?![^\s_/-]))")
_GENOTYPE = re.compile(r"((.)\2)+")


def respelt(labels: list[str]) -> list[str]:
    """Each in its usual spelling, with a remark if that changes any."""
    usual = usual_spellings(labels)
    if changed := [f"{old!r:.40} as {new!r:.40}" for old, new in usual.items() if old != new]:
        remark(f"Categories that differ only in typing are one: {', '.join(changed[:5])}.")
    return [usual[label] for label in labels]


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """For each label, the commonest of those that differ from it only by a slip of typing.

    Spaces, a closing stop and the case of a word are slips. The case of anything else has a
    meaning, as in `Co` and `CO`, `C1CCCCC1` and `c1ccccc1`, or `AAbb` and `aabb`.
    """
    counts = Counter(labels)
    keys = {label: _key(label) for label in counts}
    if {key.casefold() for key in keys.values() if key} <= ANSWERS:
        keys = {label: key.casefold() for label, key in keys.items()}
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], len(label), label)):
        usual.setdefault(keys[label], label)
    return {label: usual[keys[label]] for label in counts}


def _key(label: str) -> str:
    text = " ".join(normalize("NFC", label).split())
    return _WORD.sub(_folded, text.rstrip(".,; ") or text)


def _folded(match: re.Match[str]) -> str:
    word = match[0]
    ordinary = word in (word.lower(), word.upper(), word.capitalize())
    return word.casefold() if ordinary and not _GENOTYPE.fullmatch(word.lower()) else word
