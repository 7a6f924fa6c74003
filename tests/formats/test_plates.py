"""Plates as they come back: bounds, units, failures, controls, replicates and layouts."""

from pathlib import Path

import pytest

from diffatd import DiffATDError, Search, Sites
from diffatd.base.remarks import keeping_remarks
from diffatd.search import inputs

WELLS = [f"{row}{col}" for row in "AB" for col in range(1, 5)]
TWO = {"outcomes": {"IC50": "value", "yield": "value"}, "goal": {"IC50": "low"}}
pytestmark = pytest.mark.usefixtures("here")


def begun(**settings):
    sites = Sites(coordinates=range(8), ids=WELLS)
    return Search(sites=sites, budget=8, **{"outcomes": "value"} | settings)


def told(text, search=None, **options):
    """The results so far, and the remarks."""
    search = search or begun()
    Path("a.csv").write_text(text, "utf-8")
    with keeping_remarks() as remarks:
        search.tell_sheet("a.csv", **options)
    results = [(row.get("id"), row["outcome"]) for row in search.table()]
    return results, " ".join(remarks)


@pytest.mark.parametrize(
    "text",
    [
        "id,outcome\nA1,>10000\nA2,430\nA3,<0.5\n",
        "id;outcome\nA1;≥ 10 000\nA2;430,0\nA3;<0,5\n",
        "id,qualifier,outcome\nA1,>,10000\nA2,=,430\nA3,<,0.5\n",
        "id,outcome,Standard Relation\nA1,10000,'>'\nA2,430,'='\nA3,0.5,'<='\n",
        "id,outcome,LOD\nA1,>1e4,\nA2,430,1\nA3,<LOD,0.5\n",
        "id,qualifier,outcome (nM),unit\nA1,,>10,µM\nA2,,430,\nA3,,<500,pM\n",
        "id,outcome\nA1,>10 uM\nA2,430 nM\nA3,<0.5 nM\n",
    ],
)
def test_bounds_and_units(text):
    assert told(text)[0] == [("A1", ">10000"), ("A2", 430), ("A3", "<0.5")]


def test_a_limit_may_be_given_apart():
    assert told("id,outcome\nA1,<LOD\nA2,n.d.\n", limit=0.001)[0] == [
        ("A1", "<0.001"),
        ("A2", "<0.001"),
    ]


def test_a_later_sheet_is_converted_to_the_unit_of_the_first():
    told("id,outcome,unit\nA1,2,mg/mL\n", search := begun(path="a.atd"))
    results, said = told("id,outcome (µg/mL)\nA2,500\n", Search.open("a.atd"))
    assert results == [("A1", 2), ("A2", 0.5)]
    assert "recorded in mg/mL, also where it was given in ug/mL" in said
    with pytest.raises(
        DiffATDError, match="row 2: It is in nM, which cannot be converted to mg/mL"
    ):
        told("id,outcome,unit\nA3,5,nM\n", search)


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        ("id,outcome\nA1,3\nA2,<LOD\n", {}, "row 3: outcome is '<LOD', which needs its limit"),
        ("id,outcome\nA1,n.d.\n", {}, "If it was not done, clear it"),
        ("id,outcome\nA1,>ULOQ\n", {}, "write its limit"),
        ("id,qualifier,outcome\nA1,<,>3\n", {}, "but its qualifier is <"),
        ("id,qualifier,outcome\nA1,maybe,3\n", {}, "write <, > or ="),
        ("id,outcome,unit\nA1,3,nM\nA2,3,\n", {}, "given in no unit and nM"),
        ("id,outcome,unit\nA1,3,nM\nA2,3,uM\n", {"threshold": 5}, "say which unit"),
        ("id,outcome,unit\nA1,3,nM\nA2,3,9**9**9\n", {}, "cannot be converted"),
        ("id,outcome\nA1,3\nC9,3\n", {}, "no site 'C9'"),
        ("id,outcome\nA1,3\nA1,3\n", {"outcomes": "count"}, "in a replicate column"),
        ("id,IC50,unit,yield\nA1,3,nM,4\n", TWO, "may be for any outcome"),
        ("id;outcome\nA1;2.509\nA2;35,25\n", {}, "could mean 2509"),
        ("id,IC50,yeild\nA1,3,4\n", TWO, "no outcome 'yeild'"),
        (",1,2,3\nA,1,2,3\n\n,1,2,3\nA,4,5,6\n", {}, "second plate"),
        (",1,2,3\nG,1,2,3\n", {}, "wells such as G1 are not among"),
        (",1,2,3\nA,1,2,3\n", TWO, "name in its corner"),
    ],
)
def test_what_is_in_doubt_is_refused_whole(text, settings, cause):
    with pytest.raises(DiffATDError, match=cause):
        told(text, search := begun(**settings))
    assert not search.events


def test_a_failed_well_is_released_and_controls_are_skipped():
    (search := begun()).ask_batch(8)
    text = (
        "id,type,outcome\nDMSO,,0\nA1,sample,3\nA2,sample,FAILED\nB4,pos control,99\nA1,sample,5\n"
    )
    results, said = told(text, search)
    assert results == [("A1", 3), ("A1", 5)]
    assert "released to be asked for again: A2" in said
    assert "2 row(s) of controls are skipped: DMSO, B4" in said
    assert {site.id for site in search.pending} == set(WELLS[2:])
    assert told(text, search)[0] == results
    search.undo()
    assert (search.measurements, len(search.pending)) == ([], 8)


@pytest.mark.parametrize(
    "text",
    ["id,replicate,outcome\nA1,1,3\nA1,2,3\nA2,1,7\n", "id,rep1,rep2\nA1,3,3\nA2,,7\n"],
)
@pytest.mark.parametrize("kind", ["value", "count"])
def test_replicates_are_kept_one_by_one(text, kind):
    assert told(text, begun(outcomes=kind))[0] == [("A1", 3), ("A1", 3), ("A2", 7)]


def test_a_retest_in_replicate_must_be_said_to_be_one():
    told("id,outcome\nA1,3\n", search := begun())
    with pytest.raises(DiffATDError, match="for a sheet use `repeat`"):
        told("id,outcome\nA1,4\nA1,5\n", search)
    inputs.tell_sheet(search, Path("a.csv"), repeat=True)
    assert [one.outcome for one in search.measurements] == [3, 4, 5]


def test_several_outcomes_each_have_their_qualifier_and_unit():
    text = "id,IC50 qualifier,ic50 (nM),IC50_unit,Yield (%)\n"
    text += "A1,>,10,uM,71\nA2,=,30,nM,\nA3,,failed,,5\n"
    assert told(text, begun(**TWO))[0] == [
        ("A1", {"IC50": ">10000", "yield": 71}),
        ("A2", {"IC50": 30}),
        ("A3", {"yield": 5}),
    ]


def test_each_outcome_may_have_a_column_with_the_same_heading():
    text = "id,qualifier,IC50,qualifier,yield\nA1,=,10,>,71\n"
    assert told(text, begun(**TWO))[0] == [("A1", {"IC50": 10, "yield": ">71"})]


def test_species_may_have_a_column_for_each_visit():
    search = begun(outcomes={"frog": "count", "newt": "count"}, goal="each")
    results, _ = told("id,effort,frog_1,frog_2,newt_1,newt_2\nA1,0.5,2,0,0,\nA2,1,,,,\n", search)
    assert results == [("A1", {"frog": 2, "newt": 0}), ("A1", {"frog": 0})]
    assert [one.effort for one in search.measurements] == [0.5, 0.5]


PLATE = "Read 1,,\n,,01,02,03,04,05\n,A,400,>900,,7,0\n,B,2509,1,2,3,0\n\nGain 60\n"


def test_a_plate_s_layout_names_the_wells():
    results, said = told(PLATE)
    assert results[:4] == [("A1", 400), ("A2", ">900"), ("A4", 7), ("B1", 2509)]
    assert "no site are skipped: A5, B5" in said
    assert told(PLATE.replace("\n,,01", "\n,yield,01"), begun(**TWO))[0][0] == (
        "A1",
        {"yield": 400},
    )
    told(PLATE, search := Search(shape=(2, 5), budget=1, outcomes="value"), earlier=True)
    assert search.explain().expected[1].tolist() == [2509, 1, 2, 3, 0]
