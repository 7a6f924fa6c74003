"""The quick ways of reading a wide table give what the careful one does."""

import numpy as np
import pytest

from diffatd.formats.tables.reading import read_columns
from diffatd.formats.tables.roles import Choice, sites_from


@pytest.mark.parametrize("odd", ["", "12", " 1", "NA", "0.5", "\N{ARABIC-INDIC DIGIT THREE}"])
@pytest.mark.parametrize("row", [0, 30, 149])
def test_one_odd_cell_among_digits_is_read_as_it_is(odd, row, rng, tmp_path, monkeypatch):
    monkeypatch.setattr("diffatd.formats.tables.reading.BLOCK", 1)
    cells = rng.integers(10, size=(150, 20)).astype(str).astype(object)
    cells[row, 7] = odd
    lines = [
        ["name", *(f"bit{n}" for n in range(20))],
        *([f"m{n}", *r] for n, r in enumerate(cells)),
    ]
    (tmp_path / "a.csv").write_text("\n".join(map(",".join, lines)), "utf-8")
    table = read_columns(tmp_path / "a.csv")
    sites, roles = sites_from(table, Choice())
    assert table["bit7"] == [text.strip() for text in cells[:, 7]]
    assert (roles.id, len(roles.numbers), table.digits("bit8") is None) == ("name", 20, False)
    cells[row, 7] = "nan" if odd in ("", "NA") else odd
    np.testing.assert_array_equal([*sites.own_features().values()], cells.astype(float).T)
