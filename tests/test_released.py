"""What users stored with a release opens, whole, in every later one.

The expected values are what the release that wrote each file read from it.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import diffatd
from diffatd import Search, boed
from diffatd.policies import DiffATD
from diffatd.priors.denoisers import denoiser_of
from diffatd.priors.evidence import FEATURES
from diffatd.priors.predictor import Predictor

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
    assert search.policy == DiffATD(alpha=2, steps=12, particles=4)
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


@pytest.mark.parametrize(
    ("name", "low", "denoised"),
    [
        ("format-1", 0, [-0.31712, -0.01473]),
        ("format-1-aligned", 22.799, [-0.33597, 0.35883]),
        ("format-1-unet", 0, [-0.60200, 0.46627]),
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
