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
