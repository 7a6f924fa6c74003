"""Molecules in SMILES and SD files, and in the columns of any table."""

import re
from itertools import islice
from pathlib import Path
from typing import TextIO

from diffatd.base.errors import FileError
from diffatd.base.extras import need
from diffatd.formats.tables.columns import SAMPLE, Columns, as_column, check_size, is_blank
from diffatd.formats.tables.delimited import plain

LISTS, RECORDS = (".smi", ".smiles", ".ism", ".cxsmiles"), (".sdf", ".sd", ".mol")
MOST_TITLES = 20
_ATOM = r"\[\d*(?:[A-Z][a-z]?|[a-z]{1,2}|\*)@{0,2}(?:H\d?)?(?:[+-]+\d?)?(?::\d+)?\]"
_BARE = r"Br|Cl|[BCNOFPSIbcnops*]"
_SMILES = re.compile(rf"({_ATOM}|{_BARE})({_ATOM}|{_BARE}|[\d()=#$:/\\.%<>-])*+( \|.*\|)?")
_TELLING = re.compile(
    r"[=#(\[]|(\d)\D+\1"
)  # A code such as C12 or BCC has no bond, branch or ring.
_LINE = re.compile(r"(\S+(?: +\|[^|]*\|)?)\s*([^\t]*)\t?(.*)")
_DELIMITER = re.compile("[\t,;]")
_FIELD = re.compile(r"^>[^<\n]*<(.*)>.*\n((?:.+\n)*)", re.MULTILINE)


def kind_of(path: Path) -> str:
    """Its suffix, under that of any compression."""
    return Path(re.sub(r"\.(gz|bz2|xz|zip)$", "", path.name.lower())).suffix


def has_header(text: TextIO) -> bool:
    """Whether a SMILES file is a table with tabs or commas, and is to be read as any other."""
    return bool(_DELIMITER.search(_header(text)[1]))


def _header(text: TextIO) -> tuple[int, str]:
    """Its line's number and text, or 0 and none. Titles may lie above it, but no molecule."""
    lines = [line.strip().removeprefix("\ufeff") for line in islice(text, MOST_TITLES + 1)]
    text.seek(0)
    for number, line in enumerate(lines, 1):
        first = re.split(r"[\s,;]", line)[0]
        if "smiles" in (line if _DELIMITER.search(line) else first).lower():
            return number, line
        if _SMILES.fullmatch(first[:5000]):
            break
    return 0, ""


def listed_molecules(path: Path, text: TextIO) -> Columns:
    """Each line is a SMILES and a name, which may hold spaces. Tabs part any further columns."""
    header = _header(text)[0]
    lines = ((number, line.strip().removeprefix("\ufeff")) for number, line in enumerate(text, 1))
    rows = {
        n: match.groups()
        for n, line in lines
        if n > header and (match := _LINE.fullmatch(line)) and line[0] != "#"
    }
    check_size(path, len(rows), 3)
    columns = dict(
        zip(
            ("smiles", "id", "note"), map(as_column, zip(*rows.values(), strict=True)), strict=False
        )
    )
    return Columns(str(path), {key: one for key, one in columns.items() if one.any()}, list(rows))


def recorded_molecules(path: Path, text: TextIO) -> Columns:
    """An SD file's titles, fields and structures. One that cannot be read has a blank SMILES."""
    chem, records = need("rdkit.Chem"), list[dict[str, str]]()
    with need("rdkit.rdBase").BlockLogs():
        for record in re.split(r"(?m)^\$\$\$\$.*\n?", text.read().replace("\r\n", "\n")):
            if record.strip():
                molecule = chem.MolFromMolBlock(record)
                fields = {key: value.strip() for key, value in _FIELD.findall(record + "\n")}
                fields = {key: value for key, value in fields.items() if "smiles" not in plain(key)}
                title = {"title" if "name" in map(plain, fields) else "name": record.split("\n")[0]}
                records.append(
                    title | fields | {"smiles": chem.MolToSmiles(molecule) if molecule else ""}
                )
    if not any(record["smiles"] for record in records):
        raise FileError(f"{path} holds no structure that RDKit can read; export it again.")
    keys = dict.fromkeys(key for record in records for key in record)
    check_size(path, len(records), len(keys))
    columns = {key: as_column([record.get(key) for record in records]) for key in keys}
    return Columns(str(path), {key: one for key, one in columns.items() if one.any()})


def holds_smiles(table: Columns, heading: str) -> bool:
    """By its heading, or by how its cells look, which needs no RDKit."""
    if not table.is_text(heading):
        return False
    kinds = [text for text in dict.fromkeys(table[heading][:SAMPLE]) if not is_blank(text)]
    alike = [text for text in kinds if _SMILES.fullmatch(text[:5000])]
    if "smiles" in heading.lower():
        return bool(kinds if plain(heading) == "smiles" else alike)
    telling = sum(bool(_TELLING.search(text)) for text in alike)
    return len(alike) >= 0.7 * len(kinds) and telling >= max(len(alike) / 4, 2)
