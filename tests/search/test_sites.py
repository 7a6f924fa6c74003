import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.distance import pdist

import diffatd
from diffatd import InputError, Scores, Search, Sites, simulate
from diffatd.policies.registry import POLICIES
from diffatd.search.reports import report_of


@pytest.fixture
def plots(rng):
    """Features and positions, and the presences that follow the first feature."""
    features = rng.normal(size=(500, 4))
    return features, rng.uniform(0, 1000, (500, 2)), 1.0 * (features[:, 0] < -1.3)


def test_features_lead_to_the_target(plots):
    features, positions, present = plots
    search = Search(sites=Sites(features=features, coordinates=positions), budget=60)
    assert simulate(search, present).success_rate > 0.75
    assert next(iter(search.explain().layers)) == "feature0"


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_positions_alone_do_whatever_the_order_of_the_rows(axes, rng):
    positions = rng.random((900, axes))
    value = -np.linalg.norm(positions - 0.3, axis=1)
    search = Search(sites=Sites(coordinates=positions), budget=60, outcomes="value")
    assert simulate(search, value).success_rate > 0.6


def test_sparse_bits_are_the_same_as_dense_ones(rng):
    bits = rng.random((600, 400)) < 0.05
    value = bits[:, :20] @ np.linspace(1, 2, 20)
    chosen = []
    for features in (bits, scipy.sparse.csr_array(bits)):
        search = Search(sites=Sites(features=features), budget=120, outcomes="value")
        result = simulate(search, value)
        assert result.success_rate > 1.7 * result.random_rate
        chosen.append(search.measurements)
    assert chosen[0] == chosen[1]


def test_text_is_a_category_and_none_is_a_gap(rng):
    soil = rng.choice(["clay", "sand", "peat", "loam", "chalk", None], 300).tolist()
    depth = np.where(rng.random(300) < 0.3, np.nan, rng.random(300))
    search = Search(sites=Sites(features={"soil": soil, "depth": depth}), budget=40)
    assert simulate(search, np.equal(soil, "peat")).found > 28
    effect = search.explain().layers["soil"]
    assert effect.values[np.argmax(effect.expected)] == "peat"


def test_a_batch_asks_for_no_twins(rng):
    features = rng.normal(size=(60, 3)).repeat(5, 0)
    search = Search(sites=Sites(features=features), budget=40, outcomes="value")
    for index in range(0, 50, 5):
        search.tell(search.sites[index], outcome=features[index, 0])
    batch = [site.index for site in search.ask_batch(8)]
    assert pdist(features[batch]).min() > 0


def test_a_file_keeps_ids_corrections_and_exclusions(plots, tmp_path):
    features, positions, _ = plots
    sites = Sites(features=features, coordinates=positions, ids=[f"{n:03}" for n in range(500)])
    search = Search(sites=sites, budget=9, outcomes="count", path=tmp_path / "a.atd")
    search.tell_many([{"cell": sites[7], "outcome": 2}, {"cell": "008", "outcome": 0}])
    search.amend("007", outcome=3)
    search.exclude(["009", sites[10]])
    copy, again = search.snapshot(), Search.open(tmp_path / "a.atd")
    assert [(row["id"], row["outcome"]) for row in again.table()] == [("007", 3), ("008", 0)]
    assert np.flatnonzero(again.excluded).tolist() == [9, 10]
    assert again.ask_batch(3) == copy.ask_batch(3)
    with pytest.raises(InputError, match="no site '7'; if '007' was meant"):
        search.tell("7", outcome=1)


def test_travel_on_the_earth_is_along_great_circles():
    sites = Sites(coordinates={"lat": [0, 0, 90], "lon": [179.5, -179.5, 0]}, ids=["a", "b", "c"])
    search = Search(sites=sites, budget=3, cost=0, travel=1, start="a")
    search.tell_many([{"cell": "b", "outcome": 0}, {"cell": "c", "outcome": 0}])
    assert [told.cost for told in search.measurements] == pytest.approx(
        [111.195, 10007.56], rel=1e-5
    )


@pytest.mark.parametrize("name", POLICIES)
def test_every_policy_searches_sites_or_refuses_in_one_line(name, plots):
    features, positions, present = plots
    sites = Sites(features=features[:30], coordinates=positions[:30])
    try:
        search = Search(sites=sites, budget=30, policy=name)
    except InputError as error:
        refusal = str(error)
    else:
        assert simulate(search, present[:30]).success_rate == 1
        return
    assert "grid" in refusal
    assert "\n" not in refusal


def test_a_users_policy_gets_one_value_for_each_site(plots):
    class Lowest:
        def score(self, state, rng):
            assert state.free.shape == state.hint.shape == (500,)
            return Scores(-state.layers["feature0"])

    search = Search(sites=Sites(features=plots[0]), budget=3, hint=plots[2], policy=Lowest())
    assert plots[0][search.ask().index, 0] < np.quantile(plots[0][:, 0], 0.01)


@pytest.mark.parametrize("axes", [0, 1, 3])
def test_the_report_shows_ids_as_text(axes, rng):
    names = [f"<b>{n}" for n in range(20)]
    positions = rng.random((20, axes)) if axes else None
    sites = Sites(features={"$a^": rng.random(20)}, coordinates=positions, ids=names)
    search = Search(sites=sites, budget=9)
    search.tell("<b>3", outcome=1)
    page = report_of(search, "a")
    assert "&lt;b&gt;3" in page
    assert "<b>3" not in page


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"ids": ["a"]}, "features, coordinates, SMILES or pictures"),
        ({"coordinates": np.zeros((3, 4))}, "1 to 3"),
        ({"coordinates": [0, np.nan]}, "Site 1 is at"),
        ({"coordinates": [0, 1], "features": np.zeros((3, 2))}, "features has 3 and coordinates"),
        ({"coordinates": [0, 1], "ids": ["a", "a"]}, "Sites 0 and 1 have the same id"),
        ({"features": np.broadcast_to(0, (2**21 + 1, 1))}, "give 1 to 2,097,152"),
        ({"features": np.broadcast_to(0, (2, 9000))}, "8,192"),
    ],
)
def test_what_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        Search(sites=diffatd.Sites(**given), budget=1)
