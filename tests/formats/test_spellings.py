import pytest

from diffatd import Search, Sites
from diffatd.base.spellings import usual_spellings


@pytest.mark.parametrize(
    "labels",
    [
        ["Open", "open", "open.", "OPEN", " open "],
        ["Wet Wood", "wet  wood", "Wet wood,"],
        ["Type1", "type1"],
        ["Fôret", "fo\N{COMBINING CIRCUMFLEX ACCENT}ret"],
        ["No", "no", "NO"],
    ],
)
def test_slips_of_typing_take_the_commonest_spelling(labels):
    assert set(usual_spellings([*labels, labels[1]]).values()) == {labels[1]}


def test_case_that_has_a_meaning_is_kept():
    labels = [
        "Co",
        "CO",
        "No",
        "NO",
        "CoO",
        "COO",
        "C1CCCCC1",
        "c1ccccc1",
        "CCCc1ccccc1",
        "mM",
        "MM",
    ]
    labels += ["CCCC1CCCCC1", "AABB", "Aabb", "aabb", "A+", "A-", ".", ","]
    assert list(usual_spellings(labels).values()) == labels


def test_a_search_has_one_category_for_each(caplog):
    sites = Sites(features={"shade": ["open", "Open", "open.", "open", "wood", None]})
    assert Search(sites=sites, budget=1)._record.layers()["shade"].labels == ("open", "wood")
    assert "'Open' as 'open', 'open.' as 'open'" in caplog.text


def test_an_id_is_found_however_its_accent_is_stored(tmp_path):
    sites = Sites(features={"depth": [1, 2]}, ids=["Mu\N{COMBINING DIAERESIS}hle", "Teich"])
    search = Search(sites=sites, budget=2, outcomes="count")
    (sheet := tmp_path / "day.csv").write_text("id,outcome\nMühle,3\n", "utf-8")
    search.tell_sheet(sheet)
    assert [(told.cell.index, told.outcome) for told in search.measurements] == [(0, 3)]
