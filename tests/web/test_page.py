"""The page in a real browser."""

import numpy as np
import pytest
from PIL import Image

import diffatd
import diffatd.samples
from diffatd.search.simulation import episode

from .browsing import button, expect, opened, settled, spot

NOTE = "<img src=x onerror=alert(1)> & so on"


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
    expect(page.locator("#area .message")).to_have_text("Excluded 6 cells.")
    assert np.argwhere(search.excluded)[[0, -1]].tolist() == [[1, 1], [2, 3]]

    page.get_by_label("Cells", exact=True).fill("4")
    page.locator("#ask").get_by_label("Team").fill("<b>north</b>")
    button(page, "Ask").click()
    expect(page.locator("#pending li")).to_have_count(4)
    expect(page.locator("#pending .team")).to_contain_text("<b>north</b>")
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
    expect(page.locator("#because")).to_contain_text("nothing was known yet")
    expect(button(page, "Back to now")).to_be_hidden()
    button(page, "Show the map as it was then").click()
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
    page.locator("#undo").click()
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
    expect(page.locator("#unfound")).to_have_text("?")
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
    page.locator("#pending ol button").first.click()
    outcome = page.get_by_label("Share of target")
    outcome.fill("0")
    search.tell(first, outcome=1)
    expect(button(page, "Amend")).to_be_visible()
    outcome.press("Enter")
    expect(page.locator("#tell .message")).to_contain_text("already measured")
    assert "400" in page.errors.pop()
    page.locator("#pending ol button").click()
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
    expect(page.locator("#play")).to_have_attribute("aria-busy", "false")
    search.tell_many({"cell": cell, "outcome": 0} for cell in search.ask_batch(150))
    expect(page.locator("#winner")).to_have_text("The policy won")
    total = search.grid.means(diffatd.samples.galaxies()[1]).sum()
    expect(page.locator("#score")).to_contain_text(f"There was {total:.1f} in all")
    button(page, "Play again").click()
    expect(page.locator("#left")).to_have_text("150")
    button(page, "Step").click()
    expect(page.locator("#left")).to_have_text("149")


def test_it_shows_the_layers_the_goal_and_stage_positions(page, serve, tmp_path, rng):
    grid = diffatd.Grid((12, 12), stage=diffatd.Stage(0.5, (100, 200)))
    layers = dict(zip(("1", NOTE), rng.random((2, 12, 12)), strict=True))
    values, path = 1000 + layers[NOTE], tmp_path / "run.atd"
    search = diffatd.Search(
        grid=grid, budget=20, layers=layers, outcomes="value", goal="low", path=path
    )
    list(episode(search, None, values))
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
    settled(page)
    page.get_by_label("Seen? 1 or 0").fill("1")
    page.get_by_label("Visit to amend").fill("1")
    button(page, "Amend").click()
    expect(page.locator("#stopping")).to_have_text("You can stop: the target is found.")
    assert [(m.outcome, m.detection) for m in search.measurements] == [(1, 0.5), (0, 0.9)]


def kinds(search):
    return [event.kind for event in search.events]


@pytest.mark.parametrize("pause", [0, 300])
def test_a_double_click_makes_one_change(page, serve, search, pause):
    def twice(control):
        control.scroll_into_view_if_needed()
        box = control.bounding_box()
        page.mouse.move(box["x"] + 9, box["y"] + 9)
        for count in (1, 2):
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            page.wait_for_timeout(pause)
        settled(page)

    search.tell((0, 0), outcome=1)
    opened(page, serve, search, 2, 2)
    page.get_by_label("Share of target").fill("1")
    page.locator("aside").evaluate("aside => aside.scrollTop = 120")
    twice(button(page, "Record"))
    assert kinds(search) == ["told", "told"]
    twice(page.locator("#undo"))
    assert kinds(search)[2:] == ["undone"]
    twice(button(page, "Ask"))
    assert kinds(search)[3:] == ["asked"]


def test_an_ask_whose_replies_are_lost_hands_out_one_batch(page, serve, search):
    def lose(route):
        route.fetch()
        route.abort()

    opened(page, serve, search)
    page.route("**/api/ask", lose)
    button(page, "Ask").click()
    expect(page.locator("#ask .message")).to_contain_text("does not answer")
    page.unroute("**/api/ask")
    button(page, "Ask").press("Enter")
    expect(page.locator("#ask .message")).to_have_text("Handed out 1 cell.")
    assert len(search.pending) == 1
    button(page, "Ask").press("Enter")
    expect(page.locator("#pending li")).to_have_count(2)
    expect(button(page, "Ask")).to_be_focused()
    page.errors.clear()


def test_undo_names_what_it_takes_back_and_can_be_redone(page, serve, search):
    search.tell((1, 1), outcome=0.5, team="south")
    search.amend((1, 1), outcome=0.75)
    search.ask_batch(2, team="north")
    opened(page, serve, search)
    said = page.locator("#mend .message")
    button(page, "Undo: north asked for 2 cells").press("Enter")
    expect(said).to_contain_text("Undone: north asked for 2 cells")
    assert (search.pending, search.found) == ([], 0.75)
    search.amend((1, 1), outcome=1)
    button(page, "Undo: Amended (1, 1) from 0.75 to 1 (south)").press("Enter")
    expect(said).to_contain_text("(1, 1) is now 0.75.")
    expect(page.locator("#undo")).to_be_focused()
    page.locator("#redo").press("Enter")
    expect(said).to_contain_text("(1, 1) is now 1.")
    expect(page.locator("#redo")).to_be_hidden()
    expect(said).to_be_focused()
    expect(page.locator("#calls li").last).to_contain_text("south recorded 0.5 at (1, 1)")


def test_the_form_is_filled_in_and_a_team_or_a_note_can_be_amended_alone(page, serve, search):
    search.tell((1, 1), outcome=0.5, team="south", note="dry", cost=3)
    opened(page, serve, search, 1, 1)
    expect(page.locator("#cell-team")).to_have_text("south")
    expect(page.get_by_label("Share of target")).to_have_value("0.5")
    page.get_by_text("Note, team, cost and more").click()
    button(page, "Amend").click()
    expect(page.locator("#tell .message")).to_contain_text("Nothing changed")
    page.locator("#tell").get_by_label("Team").fill("east")
    page.keyboard.press("Enter")
    expect(page.locator("#cell-team")).to_have_text("east")
    settled(page)
    page.get_by_label("Share of target").fill("1")
    button(page, "Record a further visit").click()
    expect(page.locator("#visits li")).to_have_count(2)
    told = [(m.outcome, m.team, m.note, m.cost) for m in search.measurements]
    assert told == [(0.5, "east", "dry", 3), (1, "east", "dry", 3)]


def slowed(page, route, ms):
    page.route(route, lambda held: (page.wait_for_timeout(ms), held.continue_()))


def test_counts_typed_faster_than_they_are_recorded_go_each_to_its_own_cell(page, serve, search):
    _, *cells = search.ask_batch(4)
    opened(page, serve, search)
    slowed(page, "**/api/tell", 300)
    page.locator("#pending ol button").nth(1).click()
    page.keyboard.type("0.3\n0.5\n1\n0.7\n", delay=20)
    expect(page.locator("#tell .message")).to_contain_text("meanwhile (0.7) was not recorded")
    told = {one.cell: one.outcome for one in search.measurements}
    assert told == dict(zip(cells, (0.3, 0.5, 1), strict=True))


def test_a_slow_ask_leaves_the_cell_that_was_chosen_meanwhile(page, serve, search):
    cell = search.ask()
    opened(page, serve, search)
    slowed(page, "**/api/ask", 1500)
    button(page, "Ask").click()
    page.locator("#pending ol button").click()
    expect(page.locator("#ask .message")).to_contain_text("Handed out")
    expect(page.locator("#cell-name")).to_have_text(f"Row {cell.row}, column {cell.col}")


def test_an_amendment_is_of_the_visit_that_was_shown(page, serve, search):
    search.tell((1, 1), outcome=0.4)
    opened(page, serve, search, 1, 1)
    page.get_by_label("Share of target").fill("0.6")
    search.tell((1, 1), outcome=0.9, repeat=True)
    expect(page.locator("#visits li")).to_have_count(2)
    button(page, "Amend").click()
    expect(page.locator("#tell .message")).to_contain_text("Amended")
    assert [told.outcome for told in search.measurements] == [0.6, 0.9]


def test_a_card_that_failed_to_come_shows_no_other_cell_and_comes_later(page, serve, search):
    search.tell_many([{"cell": (1, 1), "outcome": 0.25}, {"cell": (5, 5), "outcome": 0.75}])
    opened(page, serve, search, 1, 1)
    page.route("**/page/place*", lambda route: route.abort())
    page.mouse.click(*spot(page, search, 5, 5))
    expect(page.locator("#trouble")).to_be_visible()
    expect(page.locator("#visits")).to_be_empty()
    expect(page.get_by_label("Share of target")).to_have_value("")
    page.unroute("**/page/place*")
    expect(page.locator("#visits")).to_have_text("Outcome 0.75")
    expect(page.locator("#trouble")).to_be_hidden()
    page.errors.clear()


def test_teams_keep_their_download_and_lose_no_cell_in_silence(page, serve, search):
    first, *_ = search.ask_batch(3, team="north")
    opened(page, serve, search, *first)
    page.get_by_label("Download").select_option(label="Sheet to fill in for north (CSV)")
    search.ask_batch(2, team="south")
    expect(page.locator("#reserved")).to_have_text("5")
    expect(page.locator("#left")).to_have_text("95")
    assert "north" in page.get_by_label("Download").input_value()
    button(page, "Exclude").click()
    expect(page.locator("#area .message")).to_contain_text(f"withdrew {first} from north")
    button(page, "Release all of north").click()
    expect(page.locator("#queue .message")).to_have_text("Released 2 cells of north.")
    assert [row["team"] for row in search.table("pending")] == ["south", "south"]


def test_a_sheet_may_hold_corrections_or_further_visits(page, serve, search, tmp_path):
    def upload(outcome, kind):
        (tmp_path / "day.csv").write_text(f"row,col,outcome\n1,1,{outcome}\n")
        page.get_by_label("Filled sheet").set_input_files(tmp_path / "day.csv")
        page.get_by_label("Its rows are").select_option(label=kind)
        button(page, "Upload").press("Enter")
        settled(page)
        return page.inner_text("#sheet .message")

    search.tell((1, 1), outcome=1)
    opened(page, serve, search)
    assert "rows are corrections or further visits" in upload(0, "New measurements")
    assert "400" in page.errors.pop()
    assert "from 1 to 0.5" in upload(0.5, "Corrections")
    upload(0, "Further visits")
    assert [told.outcome for told in search.measurements] == [0.5, 0]


def test_a_route_is_planned_round_a_new_barrier_on_a_backdrop(page, serve, tmp_path, rng):
    grid = diffatd.area_grid((-1.3, 51.7, -1.2, 51.75), "500m")
    known = {"layers": {NOTE: 100 + rng.random(grid.map_shape)}, "travel": 10, "start": (0, 0)}
    search = diffatd.Search(grid=grid, budget=30, path=tmp_path / "run.atd", **known)
    opened(page, serve, search, 1, 1)
    expect(page.locator("#axes")).to_have_attribute(
        "aria-label", "Axes: Longitude and Latitude. Scale bar: 1 km"
    )
    page.get_by_label("Backdrop").select_option(NOTE)
    expect(page.locator("#low")).to_have_text("100")
    button(page, "Make a barrier").click()
    expect(page.locator("#cell-state")).to_have_text("barrier")
    page.get_by_label("Cost limit").fill("60")
    page.get_by_label("and back").check()
    button(page, "Plan a route").click()
    expect(page.locator("#ask .message")).to_contain_text("of 60.", timeout=120_000)
    assert search.events[-1].route == "home"
    assert search.barriers[1, 1]


@pytest.mark.parametrize("placed", [True, False])
def test_sites_are_points_or_a_table(page, serve, tmp_path, placed):
    ids, xy = ["007", NOTE, "c", "d"], [[0, 0], [10, 0], [0, 10], [10, 10]]
    sites = diffatd.Sites(features={"a": [1, 2, 3, 4]}, coordinates=xy if placed else None, ids=ids)
    search = diffatd.Search(sites=sites, budget=4, outcomes="value", path=tmp_path / "run.atd")
    opened(page, serve, search)
    if placed:
        page.locator("#map").focus()
        for key in ("ArrowDown", "ArrowDown", "ArrowRight"):
            page.keyboard.press(key)
    else:
        button(page, NOTE).click()
    expect(page.locator("#cell-name")).to_have_text(f"Site {NOTE}")
    page.get_by_label("Value", exact=True).fill("-2.5")
    button(page, "Record").click()
    expect(page.locator("#found")).to_have_text("-2.5")
    page.get_by_label("Id of a site").fill("007")
    button(page, "Find").click()
    expect(page.locator("#cell-name")).to_have_text("Site 007")
    button(page, "Exclude").click()
    page.get_by_label("Seek").select_option("low")
    button(page, "Set").click()
    expect(page.locator("#about")).to_contain_text("seeking the lowest")
    assert (search.measurements[0].cell.id, search.excluded.tolist()) == (NOTE, [1, 0, 0, 0])


def test_on_a_phone_the_card_comes_into_view_and_the_map_lets_the_page_scroll(page, serve, search):
    page.set_viewport_size({"width": 390, "height": 700})
    opened(page, serve, search)
    page.touchscreen.tap(*spot(page, search, 3, 4))
    expect(button(page, "Record")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    expect(page.locator("#map")).to_have_css("touch-action", "pan-y")


def test_a_sheet_in_another_encoding_asks_for_it(page, serve, search, tmp_path):
    (tmp_path / "day.csv").write_bytes("row,col,outcome,note\n1,1,1,东坡\n".encode("gbk"))
    opened(page, serve, search)
    page.get_by_label("Filled sheet").set_input_files(tmp_path / "day.csv")
    button(page, "Upload").press("Enter")
    settled(page)
    assert "another encoding" in page.inner_text("#sheet .message")
    assert "422" in page.errors.pop()
    page.get_by_label("Encoding").fill("gbk")
    button(page, "Upload").press("Enter")
    settled(page)
    assert search.measurements[0].note == "东坡"
