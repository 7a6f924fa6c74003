"""Several outcomes, bounds and added sites, on the page."""

import numpy as np
import pytest

from diffatd import Search, Sites

from .browsing import button, expect, settled

AIMS = {"goal": {"yield": "high", "<b>dirt": "low"}}


@pytest.mark.parametrize("placed", [True, False])
def test_a_campaign_with_two_outcomes_and_a_list_that_grows(page, serve, tmp_path, placed):
    x = np.random.default_rng(0).random((40, 2))
    sites = Sites(
        features={"heat": x[:, 0]},
        coordinates=x if placed else None,
        ids=[f"R{n}" for n in range(40)],
    )
    kinds = dict.fromkeys(AIMS["goal"], "value")
    search = Search(sites=sites, budget=20, outcomes=kinds, **AIMS, path=tmp_path / "run.atd")
    for n in range(9):
        search.tell(n, outcome={"yield": 90 * x[n, 0], "<b>dirt": 1 + x[n].sum()})
    page.goto(serve("serve", "run.atd"))
    expect(page.locator("#tradeoff .best")).to_have_count(len(search.status()["front"]))

    (tmp_path / "more.csv").write_text(
        "id,heat,x,y\nnew,0.5,3,3\n" if placed else "id,heat\nnew,0.5\n"
    )
    page.get_by_label("Table of further sites").set_input_files(tmp_path / "more.csv")
    button(page, "Add sites").click()
    expect(page.locator("#about")).to_contain_text("41 sites")
    page.get_by_label("Id of a site").fill("new")
    page.get_by_label("Id of a site").press("Enter")
    expect(page.locator("#cell-name")).to_have_text("Site new")
    page.locator("#named").get_by_label("yield").fill("99,5")
    page.locator("#named").get_by_label("<b>dirt").fill("<0.5")
    page.keyboard.press("Enter")
    expect(page.locator("#tell .message")).to_have_text("Recorded new as yield 99.5, <b>dirt <0.5.")
    assert search.table()[-1]["outcome"] == {"yield": 99.5, "<b>dirt": "<0.5"}
    expect(page.locator("#tradeoff .best")).to_have_text(["yield 99.5, <b>dirt <0.5"])
    expect(page.locator("#tradeoff .bound[transform$='rotate(90)']")).to_have_count(1)  # Down.
    expect(page.locator("#tradeoff-key")).to_contain_text("Arrows: bounds")
    if placed:
        expect(page.locator("#best li").first).to_have_text("new yield 99.5, <b>dirt <0.5")
    else:
        expect(page.locator("#listed-head")).to_contain_text("yield<b>dirt")

    first, second = page.locator("#aims .row").nth(0), page.locator("#aims .row").nth(1)
    first.get_by_label("Seek").select_option("range")
    first.get_by_label("From").fill("95")
    first.get_by_label("To", exact=True).fill("100")
    second.get_by_label("Threshold").fill("1")
    button(page, "Set the goals").click()
    expect(page.locator("#about")).to_contain_text("yield from 95 to 100 and <b>dirt of 1 or lower")
    expect(page.locator("#found")).to_have_text("1")

    page.locator("#time").fill("5")  # From before the site was added.
    expect(page.locator("#about")).to_contain_text("40 sites")
    settled(page)
    page.errors[:] = [
        error for error in page.errors if "400" not in error
    ]  # That site is selected.


def test_species_that_are_left_blank_were_not_seen(page, serve, tmp_path):
    kinds = {f"bird {n}": "count" for n in range(150)}
    search = Search(shape=(9, 9), budget=9, outcomes=kinds, goal="each", path=tmp_path / "run.atd")
    page.goto(serve("serve", "run.atd"))
    button(page, "Ask").click()
    expect(page.locator("#cell-state")).to_contain_text("pending")
    page.locator("#named").get_by_label("bird 120").fill("3")
    page.get_by_text("Note, team, cost and more").click()
    page.get_by_label("Effort; 1 is usual").fill("0.5")
    page.keyboard.press("Enter")
    expect(page.locator("#found")).to_have_text("1")
    (told,) = search.measurements
    assert (told.outcome, told.effort) == (dict.fromkeys(kinds, 0) | {"bird 120": 3}, 0.5)
