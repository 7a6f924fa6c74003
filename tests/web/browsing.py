"""What the tests of the page do again and again."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect
PHONE = {"width": 390, "height": 720}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def spot(page, search, row, col, box=None):
    """Where a cell is on the screen, while the grid is fitted."""
    box, grid = box or page.locator("#map").bounding_box(), search.grid
    side = min((box["width"] - 26) / grid.cols, (box["height"] - 26) / grid.rows)
    x = box["x"] + box["width"] / 2 + (col + 0.5 - grid.cols / 2) * side
    return x, box["y"] + box["height"] / 2 + (row + 0.5 - grid.rows / 2) * side


def opened(page, serve, search, *cell):
    page.goto(serve("serve", "run.atd"))
    expect(page.locator("#unfound")).not_to_have_text("–")
    if cell:
        page.mouse.click(*spot(page, search, *cell))
        expect(page.locator("#cell-state")).to_be_visible()


def settled(page):
    expect(page.locator("form[aria-busy=true]")).to_have_count(0)


def downloaded(page, label, to):
    page.get_by_label("Download").select_option(label=label)
    with page.expect_download() as download:
        button(page, "Save").press("Enter")
    download.value.save_as(to)
    settled(page)
    return to
