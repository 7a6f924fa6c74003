"""The reference is that of the code, and so are the keys that the manual gives."""

from importlib import import_module
from pathlib import Path

import diffatd


def test_the_reference_is_that_of_the_code(monkeypatch):
    """Run scripts/reference.py."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    reference = import_module("reference")
    assert reference.page() == reference.PAGE.read_text("utf-8")


def test_plain_values_keep_their_keys():
    search = diffatd.Search(grid=diffatd.area_grid((10, 50, 10.1, 50.1), "2km"), budget=3)
    search.tell(search.ask_batch(2)[0], outcome=1)
    place = "row col lon lat team"
    for given, keys in (
        (search.status(), "measured pending found budget done free excluded spent reserved"),
        (search.status(), "cost_budget rows cols policy outcomes"),
        (search.settings(), "policy options first_budget outcomes prior dtype hint cost travel"),
        (search.settings(), "first_cost_budget start seed"),
        (search.table("pending")[0], f"order {place}"),
        (search.table("measurements")[0], f"order {place} outcome cost note"),
        (search.table("history")[-1], f"number time kind {place} outcome cost note budget undoes"),
    ):
        assert set(keys.split()) <= given.keys()
