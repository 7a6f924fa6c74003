"""Several outcomes, molecules and a moving target, as they read on a phone."""

from datetime import UTC, datetime

import numpy as np
import pytest
import shapely

from diffatd import Motion, Search, Sites, area_grid

from .browsing import PHONE, button, expect

SMILES = [f"{'C' * n}{end}" for n in range(1, 5) for end in ("O", "N", "Oc1ccccc1C(=O)OC")]
# Keeps the order in which the latest frame drew sites, text and dashed lines.
WATCH_STROKES = """
const pen = CanvasRenderingContext2D.prototype;
const watch = (name, noted) => {
  const draw = pen[name];
  pen[name] = function (...given) {
    if (this.canvas.id === "map") noted(this, ...given);
    draw.apply(this, given);
  };
};
watch("scale", () => (window.drawn = []));
watch("arc", () => drawn.push("dot"));
watch("fillText", (_, text) => drawn.push(String(text)));
watch("stroke", (now) => now.getLineDash().length && drawn.push(`dashes ${now.lineWidth > 2}`));
"""


@pytest.fixture
def phone(page):
    page.set_viewport_size(PHONE)
    page.add_init_script(WATCH_STROKES)
    return page


def test_each_forecast_names_its_outcome_and_follows_its_goal(phone, serve, tmp_path, rng):
    soil = np.tile(["clay", "sand"], 20)
    sites = Sites(features={"soil": soil}, coordinates=rng.random((40, 2)))
    kinds = dict.fromkeys(["lead", "cadmium", "humus"], "value")
    goal = {"lead": "low", "cadmium": "low", "humus": "high"}
    search = Search(sites=sites, budget=30, outcomes=kinds, goal=goal, path=tmp_path / "run.atd")
    for n in range(16):
        search.tell(n, outcome=dict.fromkeys(kinds, 9 * (n % 2) + rng.random()))
    search.add_sites(Sites(features={"soil": ["clay"]}, coordinates=[[0.5, 0.5]]))
    phone.goto(serve("serve", "run.atd"))

    expect(phone.locator("#learnt")).to_contain_text("the forecast of lead")
    expect(phone.locator("#effects")).to_contain_text("lowest: clay")
    expect(phone.get_by_label("Expected lead")).to_be_checked()
    expect(phone.locator("#calls li").first).to_contain_text("Added 1 siteUndo")
    phone.get_by_label("Id of a site").fill("40")
    phone.keyboard.press("Enter")
    for name, side in {"lead": "below", "cadmium": "below", "humus": "above"}.items():
        expect(phone.locator("#reasons tr", has_text=f"Expected {name}")).to_contain_text(side)

    assert len({tab.bounding_box()["y"] for tab in phone.locator("#layers label").all()}) == 1
    assert phone.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert phone.evaluate("drawn")[0] != "dot"  # The scale bar goes first, under the sites.


def test_a_review_of_values_takes_a_bound(phone, serve, tmp_path):
    sites = Sites(smiles=SMILES)
    search = Search(sites=sites, budget=6, outcomes="value", path=tmp_path / "run.atd")
    phone.goto(serve("serve", "run.atd"))
    button(phone, "Review").click()
    expect(phone.get_by_label("A number as the outcome")).to_have_attribute("inputmode", "text")
    phone.locator("#review-picture[data-index]:not([data-index=''])").wait_for()
    phone.keyboard.type(">10\n")
    expect(phone.locator("#review-progress")).to_contain_text("1 of 6")
    phone.wait_for_load_state("networkidle")
    assert [row["outcome"] for row in search.table()] == [">10"]


def test_the_report_shows_results_as_text_and_before_long_columns(phone, cli, tmp_path):
    kinds, file = dict.fromkeys(["<i>IC50", "logS"], "value"), tmp_path / "run.atd"
    goal = {"<i>IC50": "low", "logS": "high"}
    search = Search(sites=Sites(smiles=SMILES), budget=6, outcomes=kinds, goal=goal, path=file)
    search.tell(11, outcome={"<i>IC50": "<0.5", "logS": -2})
    search.tell(1, outcome={"<i>IC50": 7, "logS": -4})
    cli("report", file)
    phone.goto(file.with_suffix(".html").as_uri())
    expect(phone.locator("figcaption").first).to_have_text("11: <i>IC50 <0.5, logS -2")
    boxes = [one.bounding_box() for one in phone.locator("th:text-is('logS')").all()]
    assert [box["x"] + box["width"] <= PHONE["width"] for box in boxes] == [True, True]


def test_one_target_shows_its_clues_its_time_and_who_has_a_segment(phone, serve, tmp_path):
    motion = Motion(spread=1, since=datetime(2026, 5, 1, 8, tzinfo=UTC))
    grid = area_grid((10, 50, 10.03, 50.02), "200m")
    search = Search(
        grid=grid, budget=9, n_targets=1, detection=0.5, motion=motion, path=tmp_path / "run.atd"
    )
    search.add_clue((4, 2), factor=5, note="a hat")
    halves = {"west": (10, 50, 10.015, 50.02), "east": (10.015, 50, 10.03, 50.02)}
    search.set_segments({name: shapely.box(*box) for name, box in halves.items()})
    search.ask_segment(team="North")
    phone.goto(serve("serve", "run.atd"))

    expect(phone.locator("#sweeps")).to_have_text("a clue, 5 times as likely: a hat, at 0 h")
    expect(phone.locator("#moves")).to_contain_text("Time counts from 2026-05-01 08:00 UTC.")
    expect(phone.locator("#layer-about")).to_have_text(
        "The chance that each cell holds the target."
    )
    edges = [one for one in phone.evaluate("drawn") if one.startswith("dashes")]
    assert edges == ["dashes false", "dashes true"]  # The team's thick one lies on top.
    searched, release = (one.bounding_box() for one in phone.locator("#ranking button").all()[:2])
    assert min(searched["height"], release["height"]) >= 36
