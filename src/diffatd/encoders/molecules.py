"""Molecules as RDKit sees them: which fragments each has, and a dozen descriptors of the whole."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats, Ints
from diffatd.base.errors import InputError
from diffatd.base.extras import need
from diffatd.base.progress import counted
from diffatd.space.described import Encoded
from diffatd.space.sites import MAX_LAYERS

BITS, RADIUS, CHUNK, MOST_WORKERS = 1024, 2, 2000, 4
MAX_LENGTH = 5000
DESCRIPTORS = {
    "logP": lambda d, m: d.CalcCrippenDescriptors(m)[0],
    "refractivity": lambda d, m: d.CalcCrippenDescriptors(m)[1],
    "molecular weight": lambda d, m: d.CalcExactMolWt(m),
    "polar surface": lambda d, m: d.CalcTPSA(m),
    "acceptors": lambda d, m: d.CalcNumLipinskiHBA(m),
    "donors": lambda d, m: d.CalcNumLipinskiHBD(m),
    "rotatable bonds": lambda d, m: d.CalcNumRotatableBonds(m),
    "sp3 share": lambda d, m: d.CalcFractionCSP3(m),
    "aromatic rings": lambda d, m: d.CalcNumAromaticRings(m),
    "rings": lambda d, m: d.CalcNumRings(m),
    "heavy atoms": lambda d, m: d.CalcNumHeavyAtoms(m),
    "heteroatoms": lambda d, m: d.CalcNumHeteroatoms(m),
}
NOTHING = {"", "-", "none", "n/a"}  # As a reaction that has no additive says so.

Table = tuple[NDArray[np.uint8], Floats]
"""Packed bits, and descriptors that are NaN where a text is no SMILES."""


def molecule_in(smiles: str) -> Any:
    """None if it is no SMILES. A reaction's parts count as one mixture."""
    chem = need("rdkit.Chem")
    # RDKit would take what follows a space for a name, and stop at a letter that it cannot read.
    if len(smiles) > MAX_LENGTH or not re.fullmatch(r"[!-~]+( +\|[ -~]*\|)?", smiles):
        return None
    with need("rdkit.rdBase").BlockLogs():
        return chem.MolFromSmiles(re.sub("(?<!-)>+", ".", smiles))


def encode_molecules(columns: Mapping[str, list[str]]) -> Encoded:
    need("rdkit")
    if len(columns) * (BITS + len(DESCRIPTORS)) > MAX_LAYERS:
        most = MAX_LAYERS // (BITS + len(DESCRIPTORS))
        raise InputError(f"There are {len(columns)} columns of SMILES; give at most {most}.")
    features, faults = dict[str, Callable[[], Any]](), set[int]()
    for heading, texts in columns.items():
        kinds = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        (bits, descriptors), rows = _table(list(kinds)), np.array([kinds[text] for text in texts])
        if len(columns) > 1:
            descriptors[[kinds[text] for text in kinds if text.casefold() in NOTHING]] = 0
        known = ~np.isnan(descriptors[rows, 0])
        faults.update(np.flatnonzero(~known).tolist())
        if not known.any():
            raise InputError(f"{heading} holds no SMILES that RDKit can read: {texts[0]!r:.60}.")
        prefix = f"{heading}: " * (len(columns) > 1)
        for number, descriptor in enumerate(DESCRIPTORS):
            features[f"{prefix}{descriptor} (RDKit)"] = partial(descriptors[:, number].take, rows)
        by_byte = np.ascontiguousarray(bits.T)
        for bit in range(BITS):
            features[f"{prefix}fragment {bit}"] = partial(_bit, by_byte, bit, rows, known)
    return Encoded(features, tuple(sorted(faults)))


def likeness(columns: Mapping[str, list[str]], examples: Sequence[str]) -> Floats:
    """Each site's Tanimoto similarity to the nearest example, by the nearest of its molecules."""
    wanted, descriptors = _table(list(examples))
    for number in np.flatnonzero(np.isnan(descriptors[:, 0]))[:1]:
        raise InputError(f"The example {examples[number]!r:.60} is no SMILES that RDKit can read.")
    best: Any = 0.0
    for texts in columns.values():
        bits = _table(texts, describe=False)[0]
        for example in wanted:
            both, either = (np.bitwise_count(x).sum(1) for x in (bits & example, bits | example))
            best = np.maximum(best, both / either)
    return best


def _table(texts: list[str], describe: bool = True) -> Table:
    from joblib import Parallel, cpu_count, delayed

    chunks = [texts[start : start + CHUNK] for start in range(0, len(texts), CHUNK)]
    workers = min(cpu_count(), MOST_WORKERS) if describe and len(chunks) > 4 else 1
    jobs = (delayed(_chunk)(chunk, describe) for chunk in chunks)
    done = counted(Parallel(workers, return_as="generator")(jobs), len(chunks), "Molecules")
    bits, descriptors = zip(*done, strict=True)
    return np.concatenate(bits), np.concatenate(descriptors)


def _chunk(texts: list[str], describe: bool) -> Table:
    calculators = need("rdkit.Chem.rdMolDescriptors")
    morgan = need("rdkit.Chem.rdFingerprintGenerator").GetMorganGenerator(RADIUS, fpSize=BITS)
    bits = np.zeros((len(texts), BITS), np.uint8)
    descriptors = np.full((len(texts), len(DESCRIPTORS)), np.nan)
    for row, text in enumerate(texts):
        if (molecule := molecule_in(text)) is not None:
            bits[row] = morgan.GetFingerprintAsNumPy(molecule)
            if describe:
                descriptors[row] = [each(calculators, molecule) for each in DESCRIPTORS.values()]
    return np.packbits(bits, axis=1), descriptors


def _bit(by_byte: NDArray[np.uint8], bit: int, rows: Ints, known: Any) -> Floats:
    return np.where(known, by_byte[bit // 8, rows] >> (7 - bit % 8) & 1, np.float32("nan"))
