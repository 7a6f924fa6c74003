"""The page records what was meant, and any change can be taken back."""

import openpyxl
import pytest

import diffatd

from .browsing import PHONE, button, downloaded, expect, opened, settled, spot


@pytest.mark.parametrize(
    "size", [PHONE, {"width": 320, "height": 568}, {"width": 720, "height": 390}]
)
def test_a_tap_on_any_cell_selects_it_and_presses_nothing(page, serve, tmp_path, size):
    search = diffatd.Search(shape=(8, 8), budget=30, path=tmp_path / "run.atd")
    page.set_viewport_size(size)
    opened(page, serve, search)
    page.evaluate("clicks = []; addEventListener('click', (e) => clicks.push(e.target.id))")
    top = page.locator("#map").bounding_box()
    top = max(top["y"] + top["height"] - size["height"], 0)
    page.evaluate(f"scrollTo(0, {top})")
    box = page.locator("#map").bounding_box()
    for row, col in (divmod(index, 8) for index in range(64)):
        page.evaluate(f"scrollTo(0, {top})")
        page.touchscreen.tap(*spot(page, search, row, col, box))
        named = page.evaluate("document.getElementById('cell-name').innerText")
        assert named == f"Row {row}, column {col}"
    expect(button(page, "Record")).to_be_in_viewport()
    assert page.evaluate("clicks") == search.events == []


def test_a_double_tap_does_not_press_what_slid_under_the_finger(page, serve, search):
    page.set_viewport_size({"width": 390, "height": 560})
    opened(page, serve, search)
    page.evaluate("clicks = []; addEventListener('click', (e) => clicks.push(e.target.id))")
    x, y = spot(page, search, 10, 13)
    # As quick as a finger, however busy this machine is.
    session = page.context.new_cdp_session(page)
    start = page.evaluate("Date.now()") / 1000
    for step, points in enumerate([[{"x": x, "y": y}], []] * 2):
        kind = "touchStart" if points else "touchEnd"
        touch = {"type": kind, "touchPoints": points, "timestamp": start + 0.05 * step}
        session.send("Input.dispatchTouchEvent", touch)
    expect(page.locator("#cell-state")).to_be_visible()
    assert page.evaluate(f"document.elementFromPoint({x}, {y}).id") != "map"
    assert page.evaluate("clicks") == []


def test_typing_replaces_a_value_and_takes_a_typeset_minus(page, serve, tmp_path):
    search = diffatd.Search(shape=(4, 4), budget=9, outcomes="value", path=tmp_path / "run.atd")
    search.tell((1, 1), outcome=40, note="dry")
    opened(page, serve, search, 1, 1)
    page.keyboard.type("\n4\n")
    expect(page.locator("#tell .message")).to_have_text("Amended (1, 1) to 4.")
    settled(page)
    page.keyboard.insert_text("\N{MINUS SIGN}10.3")
    page.keyboard.press("Enter")
    expect(page.locator("#found")).to_have_text("-10.3")
    settled(page)
    page.get_by_text("Note, team, cost and more").click()
    page.get_by_label("Note", exact=True).fill("")
    page.keyboard.press("Enter")
    expect(page.locator("#visits")).to_have_text("Outcome -10.3")
    assert [(told.outcome, told.note) for told in search.measurements] == [(-10.3, None)]
    settled(page)
    page.mouse.click(*spot(page, search, 2, 2))
    button(page, "Record").click()
    expect(page.locator("#tell .message")).to_have_text("Enter the value that was measured.")


def test_with_detection_enter_adds_a_visit_that_holds_what_the_form_shows(page, serve, tmp_path):
    search = diffatd.Search(shape=(4, 4), budget=30, detection=0.6, path=tmp_path / "run.atd")
    search.tell((1, 1), outcome=0, detection=0.9, note="windy")
    opened(page, serve, search, 1, 1)
    page.keyboard.type("\n0\n")
    expect(page.locator("#tell .message")).to_have_text("Recorded visit 2 to (1, 1) as 0.")
    settled(page)
    page.get_by_text("Note, team, cost and more").click()
    button(page, "Edit").first.click()
    expect(page.get_by_label("Detection on this visit")).to_have_value("0.9")
    page.keyboard.type("1")
    button(page, "Record a further visit").click()
    expect(page.locator("#about")).to_contain_text("1 measured, in 3 visits")
    told = [(one.outcome, one.detection, one.note) for one in search.measurements]
    assert told == [(0, 0.9, "windy"), (0, 0.6, None), (1, 0.9, "windy")]


def test_a_wrong_sheet_is_taken_back_from_behind_later_changes(page, serve, search):
    search.tell_many({"cell": (0, col), "outcome": 1} for col in range(3))
    search.amend((0, 1), outcome=0.5)
    search.tell((5, 5), outcome=0.25)
    asked = search.ask_batch(2)
    opened(page, serve, search)
    sheet = button(page, "Take back: Recorded 3 cells, with 3 in all")
    sheet.press("Enter")
    expect(page.locator("#mend .message")).to_contain_text("undo it first: Amended (0, 1)")
    assert "400" in page.errors.pop()
    settled(page)
    button(page, "Take back: Amended (0, 1) from 1 to 0.5").press("Enter")
    expect(page.locator("#found")).to_have_text("3.25")
    settled(page)
    sheet.press("Enter")
    expect(page.locator("#found")).to_have_text("0.25")
    assert search.pending == asked


def test_a_change_is_taken_back_however_old(page, serve, tmp_path):
    search = diffatd.Search(shape=(4, 4), budget=9, outcomes="value", path=tmp_path / "run.atd")
    search.tell_many({"cell": (0, col), "outcome": 1} for col in range(3))
    search.tell((1, 1), outcome=0)
    for note in range(100):
        search.amend((1, 1), note=str(note))
    page.set_viewport_size(PHONE)
    opened(page, serve, search)
    button(page, "Show earlier changes").click()
    button(page, "Take back: Recorded 3 cells").click()
    expect(page.locator("#about")).to_contain_text("1 measured")
    expect(button(page, "Show earlier changes")).to_be_hidden()


def test_undo_goes_on_past_an_ask_and_redo_restores_a_count_in_a_closed_area(page, serve, search):
    def press(name):
        button(page, name).press("Enter")
        settled(page)

    search.tell((1, 1), outcome=1)
    search.exclude((1, 1))
    asked = search.ask_batch(2)
    opened(page, serve, search, 1, 1)
    press("Undo: Asked for 2 cells")
    expect(page.locator("#undo")).to_have_text("Undo: Excluded 1 cell")
    press("Redo: Asked for 2 cells")
    assert search.pending == asked
    press("Undo: Recorded 1 at (1, 1)")
    press("Redo: Recorded 1 at (1, 1)")
    assert (search.found, search.excluded[1, 1]) == (1, True)


def test_a_sheet_comes_as_a_workbook_and_goes_back(page, serve, search, tmp_path):
    search.ask_batch(2)
    opened(page, serve, search)
    book = openpyxl.load_workbook(downloaded(page, "Sheet to fill in (XLSX)", tmp_path / "a.xlsx"))
    header, *rows = book.active.rows
    for row in rows:
        row[[cell.value for cell in header].index("outcome")].value = 0.5
    book.save(tmp_path / "a.xlsx")
    page.get_by_label("Filled sheet").set_input_files(tmp_path / "a.xlsx")
    button(page, "Upload").press("Enter")
    expect(page.locator("#found")).to_have_text("1")


def test_many_sites_are_excluded_by_their_ids_or_in_an_area(page, serve, tmp_path):
    ids, xy = ["Pond-1", "Pond-2", "ab", "AB"], [[0, 0], [10, 0], [0, 10], [10, 10]]
    sites = diffatd.Sites(coordinates=xy, ids=ids)
    search = diffatd.Search(sites=sites, budget=4, path=tmp_path / "run.atd")
    opened(page, serve, search)
    page.get_by_label("Id of a site").fill("POND\N{MINUS SIGN}2")
    page.keyboard.press("Enter")
    expect(page.locator("#cell-name")).to_have_text("Site Pond-2")
    listed, said = page.get_by_label("ids, one on each line"), page.locator("#many .message")
    listed.fill("pond-1\nAb\n")
    button(page, "Exclude these").press("Enter")
    expect(said).to_contain_text("may be any of ab, AB")
    assert "400" in page.errors.pop()
    assert not search.excluded.any()
    listed.fill("pond-1\nAB\n")
    button(page, "Exclude these").press("Enter")
    expect(said).to_have_text("Excluded 2 sites.")
    search.undo()
    box = page.locator("#map").bounding_box()
    button(page, "Select area").click()
    page.mouse.move(box["x"] + 2, box["y"] + 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 2, steps=3)
    page.mouse.up()
    button(page, "Exclude").click()
    expect(page.locator("#area .message")).to_have_text("Excluded 2 sites.")
    assert search.excluded.tolist() == [1, 0, 1, 0]
