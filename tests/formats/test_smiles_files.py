"""SMILES files with titles above their header."""

import pytest

from diffatd.formats.tables.reading import read_columns


@pytest.mark.parametrize(
    ("text", "headings"),
    [
        ("Spring stock\n\nsmiles\tid\tprice\nCCO\ta\t2\nCCN\tb\t3\n", ["smiles", "id", "price"]),
        ("Spring stock\nSMILES Name\nCCO a\nCCN b\n", ["smiles", "id"]),
        ("CCO\ta\tbought\nCCN\tb\tfrom smiles.txt\n", ["smiles", "id", "note"]),
    ],
)
def test_only_the_molecules_are_rows(tmp_path, text, headings):
    (path := tmp_path / "stock.smi").write_text(text)
    table = read_columns(path)
    assert list(table) == headings
    assert (list(table["smiles"]), list(table["id"])) == (["CCO", "CCN"], ["a", "b"])
