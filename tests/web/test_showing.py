"""What the page says is true, and what it draws can be read."""

import csv
import re
from itertools import combinations

import numpy as np
import pytest

import diffatd
from diffatd.search.simulation import episode

from .browsing import PHONE, button, downloaded, expect, opened, settled, spot

# Keeps what was written on the map in its latest frame, each with its middle and its width.
WATCH_LABELS = """
const pen = CanvasRenderingContext2D.prototype, { fillText, scale } = pen;
pen.scale = function (...given) {
  if (this.canvas.id === "map") window.labels = [];
  scale.apply(this, given);
};
pen.fillText = function (text, x, y) {
  if (this.canvas.id === "map") labels.push([String(text), x, y, this.measureText(text).width]);
  fillText.call(this, text, x, y);
};
"""


@pytest.fixture
def library(tmp_path, rng):
    """The lowest values are sought, and water gives them."""
    solvents = rng.choice(["ether", "toluene", "water"], 250)
    sites = diffatd.Sites(features={"solvent": list(solvents), "heat": rng.random(250)})
    search = diffatd.Search(
        sites=sites, budget=40, outcomes="value", goal="low", path=tmp_path / "run.atd"
    )
    values = np.select([solvents == "water", solvents == "ether"], [1, 9], 5) + rng.random(250)
    list(episode(search, None, values))
    return search


def test_with_a_low_goal_the_lowest_is_the_best(page, serve, library):
    opened(page, serve, library)
    expect(page.locator("#effects")).to_contain_text("lowest: water")
    expect(page.locator("#curve-unit")).to_have_text("Sites among the best tenth")
    expected = library.explain().expected.copy()
    expected[[told.cell.index for told in library.measurements]] = np.inf
    page.get_by_label("Id of a site").fill(str(expected.argmin()))
    page.keyboard.press("Enter")
    expect(page.locator("#reasons tr", has_text="Expected")).to_contain_text("below 99%")


def test_the_most_promising_show_their_scores_and_can_all_be_had(page, serve, library, tmp_path):
    page.set_viewport_size(PHONE)
    opened(page, serve, library)
    expect(page.locator("#listed-count")).to_have_text("The best 100 of 210 free sites")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    button(page, "Show more").click()
    expect(page.locator("#listed tr")).to_have_count(200)
    shown = list(map(float, page.locator("#listed td:nth-child(3)").all_inner_texts()))
    with page.expect_download() as download:
        button(page, "Download all").click()
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    scores, total = [float(row["score"]) for row in rows], library.explain().scores.total
    assert scores == sorted(scores, reverse=True)
    assert scores == pytest.approx([total[int(row["id"])] for row in rows], rel=1e-4)
    assert (len(rows), shown) == (210, pytest.approx(scores[:200], rel=1e-3))


def test_pending_marks_return_visits_and_probes(page, serve, tmp_path):
    search = diffatd.Search(
        shape=(3, 3), budget=60, detection=0.3, audit=0.5, path=tmp_path / "run.atd"
    )
    search.tell_many({"cell": divmod(n, 3), "outcome": int(n == 4)} for n in range(9))
    search.ask_batch(6)
    probes = sum("probe" in row for row in search.table("pending"))
    opened(page, serve, search)
    expect(page.locator("#pending small", has_text="visit 2")).to_have_count(6)
    expect(page.locator("#pending small", has_text="probe")).to_have_count(probes)
    assert 0 < probes < 6
    expect(page.locator("#stopping")).to_contain_text("You cannot stop yet. With 95% confidence")


def test_a_barrier_is_counted_alone_and_messages_go_when_they_may_be_untrue(page, serve, search):
    search.set_barriers([(11, col) for col in range(8)])
    opened(page, serve, search, 1, 1)
    for key in ["Shift+ArrowDown", "Shift+ArrowRight"] * 2:
        page.keyboard.press(key)
    button(page, "Make a barrier").click()
    expect(page.locator("#area .message")).to_have_text("It is now a barrier.")
    button(page, "Undo: Made 9 cells a barrier").press("Enter")
    settled(page)
    assert page.inner_text("#area .message") == ""
    button(page, "Ask").press("Enter")
    expect(page.locator("#ask .message")).to_have_text("Handed out 1 cell.")
    search.release(search.pending)  # Someone else does.
    expect(page.locator("#ask .message")).to_be_empty()


def test_stops_keep_their_numbers_apart_and_the_start_is_marked(page, serve, tmp_path):
    search = diffatd.Search(
        shape=(24, 24), budget=150, travel=1, start={"north": (3, 20)}, path=tmp_path / "run.atd"
    )
    search.ask_batch(150, team="north")
    page.add_init_script(WATCH_LABELS)
    opened(page, serve, search)
    for size, least in ({"width": 1400, "height": 1000}, 145), (PHONE, 10):
        page.set_viewport_size(size)
        page.evaluate("new Promise((done) => setTimeout(() => requestAnimationFrame(done), 200))")
        labels = page.evaluate("labels")
        assert len(labels) >= least
        assert {"100", "150"} & {text for text, *_ in labels}
        for (_, x, y, wide), (_, other_x, other_y, other_wide) in combinations(labels, 2):
            assert abs(x - other_x) >= (wide + other_wide) / 2 or abs(y - other_y) >= 11
    (x, y), box = spot(page, search, 3, 20), page.locator("#map").bounding_box()
    at = f"{x - box['x'] - 1}, {y - box['y'] + 1}"
    colour = page.evaluate(f"[...map.getContext('2d').getImageData({at}, 1, 1).data]")
    assert colour == [0xE8, 0x34, 0x0C, 255]
    expect(page.locator("#start-key")).to_be_visible()


@pytest.mark.parametrize("placed", [True, False])
def test_before_any_value_nothing_is_claimed(page, serve, tmp_path, placed, cli):
    sites = diffatd.Sites(features={"heat": range(30)}, coordinates=range(30) if placed else None)
    search = diffatd.Search(sites=sites, budget=9, outcomes="value", path=tmp_path / "run.atd")
    search.ask_batch(5)
    opened(page, serve, search)
    expect(page.locator("#unfound")).to_have_text("?")
    page.locator("#pending ol button").last.click()
    button(page, "Why was it chosen?").click()
    said = "It was chosen because nothing was known yet, so the batch is spread out."
    expect(page.locator("#because")).to_have_text(said)
    if placed:
        expect(page.locator("#layer-about")).to_have_text("Not known before the first result.")
        expect(page.locator("#scale")).to_be_hidden()
    else:
        expect(page.locator("#listed tr").first.locator("td").nth(3)).to_have_text("?")
    search.export(tmp_path / "maps.csv", what="maps")
    texts = [
        page.inner_text("body"),
        cli("status", tmp_path / "run.atd", "--forecast", "--json"),
        (tmp_path / "maps.csv").read_text(),
        downloaded(page, "Most promising (CSV)", tmp_path / "a.csv").read_text(),
        downloaded(page, "Report (HTML)", tmp_path / "a.html").read_text("utf-8"),
    ]
    for text in texts:
        words = re.sub("base64,[^']*", "", text)
        assert not re.search(r"(?i)\b(nan|inf|infinity|undefined)\b", words)


def test_the_demo_says_its_score_and_shows_what_was_missed(page, serve, tmp_path):
    page.goto(serve("demo", "--serve", "--out", "."))
    search = diffatd.Search.open(tmp_path / "galaxies.atd")
    expect(page.locator("#found-label")).to_have_text("Your score")
    expect(page.locator("#play")).to_contain_text("scores the share of it that is bright galaxy")
    expect(page.get_by_label("Download")).not_to_contain_text("Sheet to fill in")
    blue = """() => map.getContext('2d').getImageData(0, 0, map.width, map.height).data
        .some((red, n, all) => n % 4 === 0 && red === 0 && all[n + 1] === 200)"""
    assert not page.evaluate(blue)
    search.tell_many({"cell": divmod(n, 32), "outcome": 0} for n in range(150))
    expect(page.locator("#score")).to_contain_text("so you missed")
    page.wait_for_function(blue)
    assert downloaded(page, "Measurements (CSV)", tmp_path / "a.csv").read_text().count("\n") == 151
