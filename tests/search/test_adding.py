"""A list of sites that grows."""

import csv

import numpy as np
import pytest

from diffatd import InputError, Search, Sites

RNG = np.random.default_rng(0)
DOSE, SALT = RNG.random(120), RNG.choice(["K", "Na"], 120).astype(object)
DOSE[60:] *= 2
SALT[100:] = "Li"
VALUES, PLACES = DOSE + (SALT == "Na"), RNG.random((120, 2))


def part(start, stop, **changed):
    given = {"features": {"dose": DOSE[start:stop], "salt": SALT[start:stop]}}
    given |= {"coordinates": PLACES[start:stop], "ids": [f"s{n}" for n in range(start, stop)]}
    return Sites(**given | changed)


def measure(search, count):
    sites = search.ask_batch(count)
    search.tell_many({"cell": site, "outcome": VALUES[site.index]} for site in sites)
    return sites


def test_a_list_that_grew_is_searched_as_if_it_had_been_whole():
    grown, whole = (Search(sites=part(0, n), budget=40, outcomes="value") for n in (60, 120))
    whole.tell_many({"cell": n, "outcome": VALUES[n]} for n in range(20))
    grown.tell_many({"cell": n, "outcome": VALUES[n]} for n in range(20))
    grown.add_sites(part(60, 90))
    grown.add_sites(part(90, 120))
    whole.exclude([119])  # As many events, since their number seeds each choice.
    whole.include([119])
    assert [(site.index, site.id) for site in grown.sites] == [(n, f"s{n}") for n in range(120)]
    assert grown.explain().expected == pytest.approx(whole.explain().expected)
    assert grown.ask_batch(8) == whole.ask_batch(8)


def test_other_handles_follow_and_no_result_is_lost(tmp_path, caplog):
    settings = {"budget": 40, "outcomes": "value", "hint": DOSE[:60], "cost": 1 + DOSE[:60]}
    unbroken, first = (
        Search(sites=part(0, 60), **settings, path=p) for p in (None, tmp_path / "a.atd")
    )
    other = Search.open(tmp_path / "a.atd")
    for search in (unbroken, first):
        measure(search, 10)
        waiting = search.ask()
        search.add_sites(part(60, 120))
        assert "mean cost" in caplog.text
    for search in (unbroken, other):
        search.tell("s119", outcome=VALUES[119])
        search.exclude(["s118"])
        assert search.pending == [waiting]
    assert measure(Search.open(tmp_path / "a.atd"), 6) == measure(unbroken, 6)
    unbroken.backup(tmp_path / "b.atd")
    for copy in (first, Search.open(tmp_path / "b.atd")):
        assert copy.table() == unbroken.table()
        assert (copy.snapshot(5).space.size, copy.snapshot().space.size) == (60, 120)
    assert Search(sites=first.sites, budget=5).status()["layers"] == ["dose", "salt"]


def test_a_zoom_adds_finer_positions_and_finds_the_peak():
    def signal(site):
        return -float(np.hypot(*np.subtract(site.position, (6.3, 2.6))))

    search = Search(
        sites=Sites(coordinates=np.indices((10, 10)).reshape(2, -1).T), budget=45, outcomes="value"
    )
    for step in range(45):
        if step == 25:
            centre = [search.status()["best_at"][axis] for axis in "xy"]
            search.add_sites(
                Sites(coordinates=centre + np.mgrid[-0.95:1:0.1, -0.95:1:0.1].reshape(2, -1).T)
            )
        search.tell(site := search.ask(), outcome=signal(site))
    assert search.status()["best"] > -0.2  # The coarse grid's best is -0.5.
    assert search.status()["best_at"]["id"] >= 100


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"ids": ["new", "s3"]}, "already has the id s3"),
        ({"ids": None}, "give these some too"),
        ({"features": {"dose": [1, 2], "pH": [1, 2]}}, "lacks salt and also has pH"),
        ({"features": {"dose": ["a", "b"], "salt": ["K", "K"]}}, "dose holds text"),
        ({"coordinates": None}, "coordinates are none, and the search's are x, y"),
    ],
)
def test_sites_that_do_not_fit_are_refused(changed, cause):
    search = Search(sites=part(0, 60), budget=9)
    with pytest.raises(InputError, match=f"No site was added: .*{cause}"):
        search.add_sites(part(60, 62, **changed))
    assert (search.events, search.space.size) == ([], 60)


def test_it_can_be_undone_until_one_is_handed_out(tmp_path):
    search = Search(sites=part(0, 2), budget=2, path=tmp_path / "a.atd")
    search.add_sites(part(60, 64))
    search.tell("s63", outcome=1)
    search.undo(), search.undo()
    search.add_sites(part(60, 61, features={"dose": [np.nan], "salt": [None]}))
    assert [site.id for site in Search.open(tmp_path / "a.atd").sites] == ["s0", "s1", "s60"]
    search.exclude(["s0"])
    search.ask_batch(2)
    search.undo()
    with pytest.raises(InputError, match="built on the added sites"):
        search.undo()


def test_an_audit_says_nothing_of_sites_that_it_could_not_have_drawn():
    search = Search(sites=part(0, 60), budget=55, audit=1)
    while not search.done:
        search.tell(site := search.ask(), outcome=site.index < 20)
    before = search.share_found()
    search.add_sites(part(60, 120))
    assert before > 0.7
    assert search.share_found() <= search.found / (search.found + 60)


def test_a_sheet_has_each_site_s_own_columns_to_the_last_digit(tmp_path, caplog):
    doses = RNG.random(1000)
    search = Search(
        sites=Sites(features={"dose": doses[:999], "cost": [-2] * 999}), budget=9, outcomes="value"
    )
    search.exclude(np.ones(999, bool))
    search.add_sites(Sites(features={"dose": doses[999:], "cost": [4]}))
    search.include([700])
    search.ask_batch(2)
    search.export(tmp_path / "a.csv", what="pending")
    rows = sorted(
        csv.DictReader((tmp_path / "a.csv").read_text().splitlines()), key=lambda row: row["id"]
    )
    assert [(float(row["dose"]), row["site cost"]) for row in rows] == [
        (doses[700], "-2"),
        (doses[999], "4"),
    ]
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *((row | {"outcome": 1}).values() for row in rows)])
    assert (search.tell_sheet(tmp_path / "a.csv"), search.spent, caplog.text) == (2, 0, "")


def test_molecules_can_be_added(tmp_path, caplog):
    pytest.importorskip("rdkit")
    search = Search(sites=Sites(smiles=["CCO", "CCC"]), budget=2, path=tmp_path / "a.atd")
    search.add_sites(Sites(smiles=["c1ccccc1", "no"]))
    assert "cannot be read" in caplog.text
    search = Search.open(tmp_path / "a.atd")
    search.exclude([0, 1])
    assert [search.space.describe(site)["smiles"] for site in search.ask_batch(2)] == ["c1ccccc1"]
