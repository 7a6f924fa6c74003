"""A program written against a release keeps working in every later one."""

from importlib import import_module
from pathlib import Path

import pytest

import diffatd


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    return import_module


def test_nothing_that_was_released_has_gone_or_changed(script):
    surface = script("surface")
    assert len(surface.recorded()) > 1000
    assert surface.broken(surface.recorded(), surface.facts()) == []


@pytest.mark.parametrize(
    ("now", "lost"),
    [
        (["f(a = None) at 0", "f(b = 1) at 1", "f requires -"], []),
        (["f(a) at 0", "f(b = 2) at 1", "f requires a"], ["f(b = 1) at 1"]),
        (["f(a) at 0", "f(b) at 1", "f requires a, b"], ["f requires a", "f(b = 1) at 1"]),
        (["f(a = None) keyword-only", "f(b = 1) at 1", "f requires -"], ["f(a) at 0"]),
        ([], ["f requires a", "f(a) at 0", "f(b = 1) at 1"]),
    ],
)
def test_only_becoming_optional_is_no_break(script, now, lost):
    assert script("surface").broken(["f(a) at 0", "f(b = 1) at 1", "f requires a"], now) == lost


def test_nothing_becomes_public_unnoticed(script):
    """If it is meant to stay for good, run scripts/surface.py."""
    surface = script("surface")
    assert sorted(set(surface.facts()) - set(surface.recorded())) == []


def test_the_reference_is_that_of_the_code(script):
    """Run scripts/reference.py."""
    reference = script("reference")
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
