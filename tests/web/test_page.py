"""The page in a real browser."""

import os
import shutil

import numpy as np
import pytest
from PIL import Image

import diffatd

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
NOTE = "<img src=x onerror=alert(1)> & so on"


@pytest.fixture
def page():
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        (pytest.fail if os.environ.get("DIFFATD_BROWSER") else pytest.skip)(
            "needs Chromium on the PATH"
        )
    expect.set_options(timeout=20_000)
    with sync_api.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=browser, args=QUIET).new_page(has_touch=True)
        page.errors = []
        page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("dialog", lambda dialog: page.errors.append(dialog.message))
        yield page
        assert not page.errors


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def spot(page, search, row, col):
    """Where a cell is on the screen, while the grid is fitted."""
    box, grid = page.locator("#map").bounding_box(), search.grid
    side = min((box["width"] - 26) / grid.cols, (box["height"] - 26) / grid.rows)
    x = box["x"] + box["width"] / 2 + (col + 0.5 - grid.cols / 2) * side
    return x, box["y"] + box["height"] / 2 + (row + 0.5 - grid.rows / 2) * side


def test_a_whole_search(page, serve, tmp_path):
    grid = diffatd.area_grid((-1.3, 51.7, -1.2, 51.75), "500m")
    search = diffatd.Search(grid=grid, budget=6, path=tmp_path / "run.atd")
    page.goto(serve("serve", "run.atd"))
    expect(page.locator("#unfound")).not_to_have_text("–")
    button(page, "Select area").click()
    page.mouse.move(*spot(page, search, 1, 1))
    page.mouse.down()
    page.mouse.move(*spot(page, search, 2, 3), steps=3)
    page.mouse.up()
    button(page, "Exclude").click()
    expect(page.locator("#area .message")).to_have_text("Excluded.")
    assert np.argwhere(search.excluded)[[0, -1]].tolist() == [[1, 1], [2, 3]]

    page.get_by_label("Cells", exact=True).fill("4")
    page.locator("#ask").get_by_label("Team").fill("<b>north</b>")
    button(page, "Ask").click()
    expect(page.locator("#pending li")).to_have_count(4)
    expect(page.locator("#pending li").first).to_contain_text("<b>north</b>")
    first, second, third, fourth = search.pending
    with page.expect_download() as download:
        button(page, "Save").click()
    assert download.value.path().read_text().count("<wpt") == 4

    outcome = page.get_by_label("Share of target")
    Image.new("L", (1, 1), 77).save(tmp_path / "cell.png")
    outcome.fill("0,5")
    page.get_by_text("Note, team, cost and more").click()
    page.get_by_label("Note", exact=True).fill(NOTE)
    page.get_by_label("Image of the cell").set_input_files(tmp_path / "cell.png")
    outcome.press("Enter")
    expect(page.locator("#cell-name")).to_have_text(f"Row {second.row}, column {second.col}")
    assert (search.measurements[0].outcome, search.measurements[0].content.item()) == (0.5, 77)
    button(page, "Why was it chosen?").click()
    expect(page.locator("#cell-about")).to_contain_text("Ranks")
    button(page, "Back to now").click()
    button(page, "Release").click()
    expect(page.locator("#pending li")).to_have_count(2)
    (tmp_path / "day.csv").write_text(f"row;col;outcome\n{third.row};{third.col};1\n")
    page.get_by_label("Filled sheet").set_input_files(tmp_path / "day.csv")
    button(page, "Upload").click()
    expect(page.locator("#found")).to_have_text("1.5")

    page.mouse.click(*spot(page, search, *first))
    expect(page.locator("#visits")).to_contain_text(NOTE)
    expect(page.locator("#cell-about")).to_contain_text(f"Lon {grid.lonlat(first)[0]:.5f}")
    outcome.fill("0.25")
    button(page, "Amend").click()
    expect(page.locator("#found")).to_have_text("1.25")
    button(page, "Undo last").click()
    expect(page.locator("#found")).to_have_text("1.5")
    page.mouse.click(*spot(page, search, *second))
    expect(page.locator("#cell-about")).to_contain_text("Ranks")
    page.get_by_role("radio", name="Uncertainty").check()
    expect(page.locator("#layer-about")).to_contain_text("standard deviation")

    search.tell(fourth, outcome=1)  # As an instrument would.
    while not search.done:
        search.tell(search.ask(), outcome=0)
    expect(page.locator("#about")).to_contain_text("done")
    page.get_by_label("History", exact=True).fill("6")
    expect(page.locator("#found")).to_have_text("0.5")
    expect(button(page, "Ask")).to_be_hidden()
    button(page, "Back to now").click()
    expect(page.locator("#found")).to_have_text("2.5")


def test_by_keyboard_and_by_touch_with_a_mistake(page, serve, search):
    page.set_viewport_size({"width": 820, "height": 1180})
    page.goto(serve("serve", "run.atd"))
    expect(page.locator("#left")).to_have_text("100")
    assert page.evaluate("document.documentElement.scrollWidth") <= 820
    page.touchscreen.tap(*spot(page, search, 3, 4))
    page.locator("#map").focus()
    for key in ("ArrowDown", "+", "ArrowRight", "Enter", "7", "Enter"):
        page.keyboard.press(key)
    outcome = page.get_by_label("Share of target")
    expect(page.locator("#tell .message")).to_contain_text("not a share between 0 and 1")
    expect(outcome).to_have_value("7")
    expect(outcome).to_have_attribute("aria-invalid", "true")
    assert "400" in page.errors.pop()  # The browser logs every refused request.
    outcome.fill("0x1")
    page.keyboard.press("Enter")
    expect(page.locator("#tell .message")).to_contain_text("is not a number")
    outcome.fill("1")
    page.keyboard.press("Enter")
    expect(page.locator("#found")).to_have_text("1")
    assert tuple(search.measurements[0].cell) == (4, 5)


def test_typing_neither_overwrites_anothers_record_nor_moves_to_another_cell(page, serve, search):
    first, second = search.ask_batch(2)
    page.goto(serve("serve", "run.atd"))
    page.locator("#pending button").first.click()
    outcome = page.get_by_label("Share of target")
    outcome.fill("0")
    search.tell(first, outcome=1)
    expect(button(page, "Amend")).to_be_visible()
    outcome.press("Enter")
    expect(page.locator("#tell .message")).to_contain_text("already measured")
    assert "400" in page.errors.pop()
    page.locator("#pending button").click()
    expect(outcome).to_have_value("")
    assert (search.found, search.pending) == (1, [second])


def test_the_demo_can_be_stepped_played_and_run(page, serve, tmp_path):
    page.goto(serve("demo", "--serve", "--out", "."))
    search = diffatd.Search.open(tmp_path / "galaxies.atd")
    button(page, "Step").click()
    expect(page.locator("#left")).to_have_text("149")
    page.mouse.click(*spot(page, search, 0, 31))
    button(page, "Measure this cell").click()
    expect(page.locator("#left")).to_have_text("148")
    assert tuple(search.measurements[1].cell) == (0, 31)
    button(page, "Run").click()
    page.wait_for_function("() => document.getElementById('left').textContent < 144")
    button(page, "Pause").click()
    expect(page.locator("#rival")).to_contain_text("policy alone")


def test_it_shows_the_layers_the_goal_and_stage_positions(page, serve, tmp_path, rng):
    grid = diffatd.Grid((12, 12), stage=diffatd.Stage(0.5, (100, 200)))
    layers = dict(zip(("1", NOTE), rng.random((2, 12, 12)), strict=True))
    values, path = 1000 + layers[NOTE], tmp_path / "run.atd"
    search = diffatd.Search(
        grid=grid, budget=20, layers=layers, outcomes="value", goal="low", path=path
    )
    diffatd.simulate(search, values)
    page.goto(serve("serve", "run.atd"))
    expect(page.locator("#effects th")).to_have_text([NOTE, "1"])
    expect(page.locator("#about")).to_contain_text("seeking the lowest")
    assert float(page.inner_text("#found")) == pytest.approx(search.status()["best"], abs=0.005)
    page.mouse.click(*spot(page, search, 1, 2))
    expect(page.locator("#cell-about")).to_contain_text("X 101.25, y 200.75 um")
    expect(page.locator("#position")).to_contain_text("x 101.25, y 200.75 um")


def test_a_cell_is_visited_again_and_an_earlier_visit_is_amended(page, serve, tmp_path):
    search = diffatd.Search(
        shape=(4, 4), budget=30, n_targets=1, detection=0.5, path=tmp_path / "a.atd"
    )
    search.tell((1, 1), outcome=0)
    page.goto(serve("serve", "a.atd"))
    expect(page.locator("#stopping")).to_contain_text("had a 3.1% chance of finding the target")
    page.mouse.click(*spot(page, search, 1, 1))
    page.get_by_text("Note, team, cost and more").click()
    page.get_by_label("Seen? 1 or 0").fill("0")
    page.get_by_label("Detection on this visit").fill("0.9")
    button(page, "Record a further visit").click()
    expect(page.locator("#visits li")).to_have_count(2)
    page.get_by_label("Seen? 1 or 0").fill("1")
    page.get_by_label("Visit to amend").fill("1")
    button(page, "Amend").click()
    expect(page.locator("#stopping")).to_have_text("You can stop: the target is found.")
    assert [(m.outcome, m.detection) for m in search.measurements] == [(1, 0.5), (0, 0.9)]
