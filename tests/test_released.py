"""What users stored with a release opens, whole, in every later one.

The expected values are what the release that wrote each file read from it.
"""

import shutil
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import torch

import diffatd
from diffatd import Search, boed
from diffatd.base.packing import unpack
from diffatd.campaign.events import Kind
from diffatd.models.diffusion.denoisers import denoiser_of
from diffatd.models.priors.evidence import FEATURES
from diffatd.models.priors.predictor import Predictor
from diffatd.policies import DiffATD
from diffatd.search.access import reading
from diffatd.search.looks import SceneFile
from diffatd.search.simulation import episode
from diffatd.space.described import Pictures
from diffatd.web.handles import Handles
from diffatd.web.retries import Retries

RELEASED = Path(__file__).parent / "released"


def test_a_search_with_every_kind_of_event_continues(tmp_path):
    search = Search.open(shutil.copy(RELEASED / "format-1.atd", tmp_path))
    assert [(*m.cell, m.outcome, m.cost, m.content.sum(), m.note) for m in search.measurements] == [
        (0, 3, 0.25, 2.5, 568, None),
        (0, 2, 0.75, 1.5, 414, "corrigé"),
        (0, 1, 0.5, 1.5, 373, None),
    ]
    assert (len(search.events), len({event.kind for event in search.events})) == (15, 8)
    assert np.argwhere(search.excluded).tolist() == [[3, 3]]
    assert search.policy == DiffATD(alpha=2, steps=12, particles=4, correct=False)
    settings = {"prior": "gaussian", "hint": True, "travel": 0.5, "start": {"A": (0, 0)}}
    assert settings.items() <= search.settings().items()
    assert (search.budget, search.status()["cost_budget"]) == (8, 105)
    assert tuple(search.ask(team="A")) == (1, 0)
    while not search.done:
        search.tell(search.ask(team="A"), outcome=0, content=np.zeros((2, 2), np.uint8))
    assert len(search.measurements) == 8


def test_a_survey_on_the_map_continues(tmp_path):
    search = Search.open(shutil.copy(RELEASED / "format-1-map.atd", tmp_path))
    waypoint = {"order": 4, "row": 5, "col": 3, "lon": 10.0430257, "lat": 50.0025291, "team": "Süd"}
    assert waypoint.items() <= search.table("pending")[0].items()
    assert (search.found, search.grid.metres) == (28, (1000, 1000))
    assert len(search.undo()) == 2
    assert len(search.ask_batch(9)) == 4


class Spy:
    """A policy that keeps what it is shown."""

    def score(self, state, rng):
        self.state = state
        return diffatd.Scores(rng.random(state.free.shape))


def test_a_search_of_values_on_a_stage_continues(tmp_path):
    search = Search.open(shutil.copy(RELEASED / "format-2.atd", tmp_path))
    assert [(*m.cell, *m.cell.position, m.outcome, m.note) for m in search.measurements] == [
        (0, 1, 101.5, 199.5, -4.25, "dérive"),
        (2, 2, 102.5, 197.5, 2.5, None),
        (3, 3, 103.5, 196.5, -0.5, None),
    ]
    assert search.measurements[0].content.sum() == 28
    assert search.grid.stage == diffatd.Stage((0.5, -0.5), (100, 200), "um")
    status = {"goal": "low", "threshold": 0, "found": 2, "layers": ["overview", "phase", "tilt"]}
    assert status.items() <= search.status().items()
    assert search.spent == pytest.approx(6 + 1 + np.hypot(1, 6) + np.hypot(1, 3))

    Search.open(tmp_path / "format-2.atd", policy=(spy := Spy())).explain()
    known = spy.state.problem
    np.testing.assert_equal(spy.state.layers["overview"][0], [np.nan, -13.5, -11.5, -9.5])
    assert known.layers["overview"].texture.values()[1] == pytest.approx(16.25**0.5)
    assert [known.layers["phase"].level(code) for code in known.layers["phase"].codes[:3]] == [
        *"αβα"
    ]
    assert spy.state.layers["tilt"][:, 0].tolist() == [0, 0.5, 1, 1.5]
    assert (spy.state.hint == np.eye(4)).all()
    assert {name: layer.values()[1] for name, layer in known.earlier.items()} == pytest.approx(
        {"earlier, by likeness": 0.1601, "earlier, by place": 0.2845}, abs=1e-4
    )

    assert [list(search.undo()[0].change) for _ in range(3)][1:] == [["hint"], ["layers"]]
    status = {"goal": "high", "threshold": 1.5, "found": 1, "layers": ["overview", "phase"]}
    assert status.items() <= search.status().items()
    assert tuple(search.ask()) == (1, 1)
    list(episode(search, None, np.eye(4)))
    assert len(search.measurements) == 8


def test_a_search_of_sites_continues(tmp_path):
    search = Search.open(shutil.copy(RELEASED / "format-2-sites.atd", tmp_path))
    assert [site.id for site in search.sites] == ["007", "7", "Süd", "a b", "010", "x"]
    assert [(m.cell.id, *m.cell.position, m.outcome, m.note) for m in search.measurements] == [
        ("7", 10.01, 50.02, 5, None),
        ("Süd", 10.02, 50.01, 0, "dry"),
    ]
    assert np.flatnonzero(search.excluded).tolist() == [5]
    assert (search.spent, search.settings()["start"]) == (pytest.approx(38.57626), {"A": "007"})

    Search.open(tmp_path / "format-2-sites.atd", policy=(spy := Spy())).explain()
    features = {
        "depth": [0.5, np.nan, 2, 1.25, 3, 0.75],
        "shade": [0, 1, 0, np.nan, 1, 0],
        "soil": [3, 1, 1, 2, 3, 2],
    }
    np.testing.assert_equal(spy.state.layers, features)
    kinds = [(layer.categorical, layer.labels) for layer in spy.state.problem.layers.values()]
    assert kinds == [(False, ()), (True, ("open", "wood")), (True, ())]
    assert spy.state.hint.tolist() == [1, 0, 2, 1, 1, 3]

    assert search.ask(team="A").id == "a b"
    while not search.done:
        search.tell(search.ask(team="A"), outcome=1)
    assert search.found == 8


def test_a_route_round_barriers_continues(tmp_path):
    search = Search.open(shutil.copy(RELEASED / "format-2-route.atd", tmp_path))
    assert np.argwhere(search.barriers).tolist() == [[0, 1], [1, 1]]
    assert (search.settings()["travel"], search.events[-1].route) == ("map", "home")
    search.tell_many({"cell": cell, "outcome": 0} for cell in search.pending)
    assert search.spent == pytest.approx(1 + 2 * (2 + 2 + 1.5 + 2))
    search.include((2, 2))
    assert tuple(search.ask_route(9).path[0]) == (0, 0)


def test_a_search_that_can_miss_continues_with_its_audit(tmp_path):
    search = Search.open(shutil.copy(RELEASED / "format-2-missed.atd", tmp_path))
    told = [(*m.cell, m.outcome, m.detection) for m in search.measurements]
    assert told == [(0, 0, 1, 0.25), (0, 0, 0, 0.9), (1, 2, 0, 0.75)]
    assert {"detection": "map", "audit": 1.0}.items() <= search.settings().items()
    assert [event.chance for event in search.events if event.kind == "asked"] == [1 / 5]
    assert search.undo()[0].visit == 1
    assert search.found == 0
    list(episode(search, None, np.ones((2, 3))))
    assert search.found > 3


def test_one_target_stays_ruled_out_where_its_old_map_has_a_gap(tmp_path):
    search = Search.open(shutil.copy(RELEASED / "format-2-one.atd", tmp_path))
    assert search.snapshot(1).explain().expected[0] == pytest.approx([0.25, 0.25, 0, 0.125])
    search.extend(1)
    search = Search.open(tmp_path / "format-2-one.atd")
    assert search.explain().expected[0] == pytest.approx([0.25, 0, 0.25, 0.125])
    search.set_hint([[0.4, np.nan, 0.2, 0.1]])  # The same map, whose gap now takes half the rest.
    assert search.explain().expected[0] == pytest.approx([0.25, 0.1875, 0.25, 0.125])
    search.undo()
    assert search.status()["outside"] == pytest.approx(0.375)


def test_a_search_with_several_outcomes_and_added_sites_continues(tmp_path):
    search = Search.open(shutil.copy(RELEASED / "format-3-outcomes.atd", tmp_path))
    assert [(row["id"], row["outcome"]) for row in search.table()] == [
        ("a", {"yield": 85, "IC50": "<20", "colonies": 3}),
        ("e", {"yield": 90, "IC50": ">10000"}),
    ]
    assert (search.found, search.status()["measured"], search.status()["sites"]) == (1, 1, 6)
    assert search.status()["goal"] == {"yield": (80, 95), "IC50": "low"}
    assert search.explain("colonies").expected[0] == 6
    (tmp_path / "a.csv").write_text("id,yield,IC50 (uM)\nf,81,0.03\n")
    search.tell_sheet(tmp_path / "a.csv")
    assert (search.found, search.table()[-1]["outcome"]["IC50"]) == (2, 30)
    assert search.sites.columns.at([5]) == [{"heat": 70, "salt": "Li"}]
    assert search.ask().id in "bcd"


def test_a_search_for_a_target_that_moves_continues(tmp_path):
    search = Search.open(shutil.copy(RELEASED / "format-3-moving.atd", tmp_path))
    # Of (.4, .3, .2, .1), a visit takes half of the first and a track 1 - exp(-1) of the second.
    # They move on by a cell, a clue doubles the last, and a segment takes a quarter of that.
    unseen = np.array([0, 0.2, 0.3 / np.e, 0.2, 0.15])
    assert search.explain().expected[0] == pytest.approx(unseen / unseen.sum())
    assert search.status()["success"] == pytest.approx(1 - unseen.sum() / 1.1)
    assert (search.settings()["travel"], search.settings()["start"]) == (2, {"Süd": (0, 4)})
    assert [(row["team"], row["searches"]) for row in search.table("segments")] == [("Süd", 1)]
    assert not search.tell_track([(0.5, 1), (0.5, 2)], width=1, when=0)
    search.advance(datetime(2026, 5, 1, 14, tzinfo=UTC))
    assert search.status()["outside"] == pytest.approx(0.15 / unseen.sum())


def test_a_search_with_currents_a_walker_and_a_log_continues(tmp_path):
    search = Search.open(shutil.copy(RELEASED / "format-3-walker.atd", tmp_path))
    first, last = (one.settings()["motion"] for one in (search.snapshot(1), search))
    assert (first["drift"], first["spread"], last["walker"]) == ("map", [0.1, 0.2], True)
    assert search.events[0].arrays["drift"][0].tolist() == [[0, 0.5]] * 3
    log = search.events[2]
    assert (log.team, log.cost, log.when, log.about["name"]) == ("A", 7, 0.75, "log.gpx")
    assert (search.status()["time"], search.measurements[0].when) == (2, 1.5)
    assert [(row["effort"], row["detection"]) for row in search.table("segments")] == [(4, 0.7)]
    chances = [0.0623, 0.0639, 0.2658, 0.0576, 0.0617, 0.0229]
    assert search.explain().expected.ravel() == pytest.approx(chances, abs=0.002)

    fix = '<trkpt lon="{:.5f}" lat="{:.5f}"><time>2026-05-01T12:{}:00Z</time></trkpt>'
    fixes = "".join(fix.format(*search.grid.lonlat((1, col)), 10 + 20 * col) for col in (0, 1))
    (tmp_path / "a.gpx").write_text(f"<gpx><trk><trkseg>{fixes}</trkseg></trk></gpx>")
    assert not search.tell_track(tmp_path / "a.gpx", width="500m")  # It is part of that log.
    assert (search.ask_segment(), tuple(search.ask())) == ("ridge", (0, 2))


def test_a_route_whose_costs_were_changed_continues(tmp_path):
    search = Search.open(shutil.copy(RELEASED / "format-3-travel.atd", tmp_path))
    assert search.policy == DiffATD(particles=2)
    assert [(m.outcome, m.effort, m.detection) for m in search.measurements] == [(3, 2, 0.5)]
    assert (search.events[3].undoes, search.events[4].limit) == (2, 9)
    pending = [(row["col"], row["leg_cost"]) for row in search.table("pending")]
    assert pending == [(2, 1.5 + 2.5), (1, 1.5 + 1.5 + 1)]
    with reading(search) as now:
        np.testing.assert_equal(now.maps["travel"], [[1, 1, 2, 2], [1, 1, 2, np.nan]])
        scene = SceneFile(**unpack(now.part("scene"), "", "")[0])
    assert scene == ("/data/stack.tif", 2, -9999)
    retries = Retries(Handles(tmp_path / "format-3-travel.atd"))
    assert retries.once("k", b"extend", pytest.fail) == {"budget": 7}

    search.set_barriers(None)
    assert np.argwhere(search.barriers).tolist() == [[1, 3]]
    for _ in range(3):
        search.tell(search.ask(team="A"), outcome=0, content=np.zeros((2, 2), np.uint8))
    assert len(search.measurements) == 4


def test_a_search_of_molecules_continues(tmp_path):
    search = Search.open(shutil.copy(RELEASED / "format-3-molecules.atd", tmp_path))
    told = [(row["id"], row["outcome"], row["cost"]) for row in search.table()]
    assert told == [("ethanol", ">10", 2), ("phenol", 0.4, 3), ("phenol", 0.6, 3)]
    assert (search.status()["goal"], search.found) == ((0.1, 1), 1)
    smiles = ["CCO", "Oc1ccccc1", "C1CC", "CC(=O)O", "Nc1ccccc1"]
    assert search.sites.molecules == {"smiles": smiles}
    assert search.sites.details[3:] == ["price 5; stock yes", "price 6; stock no"]
    assert np.flatnonzero(search.excluded).tolist() == [2]

    # A molecule that is added today must get the features that it was stored with.
    search.add_sites(diffatd.Sites(smiles=smiles[:2], ids=["a", "b"]))
    with reading(search) as now:
        features = np.array([layer.values() for layer in now.layers().values()])
    assert features.shape == (1036, 7)
    assert features[:, 5:] == pytest.approx(features[:, :2], abs=0.01)
    assert search.ask().index > 2


def test_a_search_of_pictures_for_each_species_continues(tmp_path):
    search = Search.open(shutil.copy(RELEASED / "format-3-pictures.atd", tmp_path))
    files = ["a.png", "b.png", "c.png", "more/d.png"]
    assert search.sites.pictures == Pictures(
        "/data/tiles", files, "lab/encoder", (111.91, 3988.427)
    )
    status = {"outcomes": {"frog": "count", "newt": "detection"}, "goal": "each", "found": 1}
    assert status.items() <= search.status().items()
    search.tell(search.ask(), outcome={"frog": 0, "newt": 1})
    assert search.found == 2


def test_the_kept_searches_hold_all_that_an_event_can():
    """What is added to the format needs an example here."""
    events = [event for path in RELEASED.glob("*.atd") for event in Search.open(path).events]
    assert {event.kind for event in events} == set(get_args(Kind))
    for records in (events, [event.measurement for event in events if event.measurement]):
        for field in fields(records[0]):
            values = (getattr(record, field.name) for record in records)
            assert any(isinstance(value, np.ndarray) or value for value in values), field.name


@pytest.mark.parametrize(
    ("name", "low", "denoised"),
    [
        ("format-1", 0, [-0.31712, -0.01473]),
        ("format-1-aligned", 22.799, [-0.33597, 0.35883]),
        ("format-1-unet", 0, [-0.60200, 0.46627]),
        ("format-2", 20.558, [-0.43082, 0.28635]),
    ],
)
def test_a_prior_holds_the_same_model_and_searches(name, low, denoised, play, clouds):
    scene, prior = clouds(1, 8, 8)[0], diffatd.load_prior(RELEASED / f"{name}.prior")
    assert (prior.shape, prior.dtype, prior.scaling.low) == ((8, 8, 1), "uint8", (low,))
    denoiser = denoiser_of(prior, (8, 8), torch.device("cpu"))
    clean = denoiser.pixels(denoiser(torch.linspace(-1, 1, 64).view(1, 1, 8, 8), 0.5))
    assert clean[0, 0, [1, 6], [2, 5]].tolist() == pytest.approx(denoised, abs=1e-4)
    for policy in ("auto", "diffatd"):
        assert play(scene, scene > 128, cell=2, budget=2, prior=prior, policy=policy).done


def test_an_adapted_predictor_says_the_same():
    weights = diffatd.load_prior(RELEASED / "format-1.prior").parts["predictor"].arrays
    features = np.linspace(0, 1, 64 * FEATURES, dtype=np.float32).reshape(8, 8, -1)
    assert Predictor(weights)(features)[3, 4] == pytest.approx([-0.5475, -0.7296, -4.415], abs=1e-3)


def test_a_design_policy_gives_the_same_design():
    policy = boed.load_design_policy(RELEASED / "format-1.policy")
    assert policy([[1.0]], [[20.0]]).item() == pytest.approx(1.30192, abs=1e-4)
