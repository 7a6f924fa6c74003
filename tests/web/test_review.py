"""Pictures on the page, and the review view, in a real browser."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from diffatd import Search, Sites

expect = pytest.importorskip("playwright.sync_api").expect
MIDDLE = """(c) => [...c.getContext("2d").getImageData(16, 16, 1, 1).data].slice(0, 3)"""


def review(page, url):
    page.goto(url)
    page.get_by_role("button", name="Review").click()
    return shown(page)


def shown(page):
    """The index of the place that is on show, once one is."""
    canvas = page.locator("#review-picture[data-index]:not([data-index=''])")
    return int(canvas.get_attribute("data-index"))


def test_tiles_are_judged_by_key_and_by_thumb(page, serve, tiles, tiny_encoder, tmp_path):
    sites = Sites(pictures=tiles, encoder=tiny_encoder)
    search, told = Search(sites=sites, budget=12, path=tmp_path / "a.atd"), {}
    review(page, serve("serve", "a.atd"))
    for n in range(6):
        index = shown(page)
        middle = page.locator("#review-picture").evaluate(MIDDLE)
        assert middle == [*Image.open(tiles / sites.ids[index]).getpixel((16, 16))]
        told[index] = n % 2
        if n < 3:
            page.keyboard.press("ny"[n % 2])
        else:
            page.locator(["#review-no", "#review-yes"][n % 2]).tap()
    skipped = shown(page)
    page.keyboard.press("s")
    mistaken = shown(page)
    page.keyboard.press("y")
    page.keyboard.press("u")
    assert shown(page) == mistaken != skipped
    page.keyboard.type("0.25\n")
    told[mistaken] = 0.25
    expect(page.locator("#review-progress")).to_have_text("7 of 12 reviews · found 3.25")
    assert {m.cell.index: m.outcome for m in search.measurements} == told

    refused = shown(page)
    page.keyboard.type("7\n")
    expect(page.locator("#review-message")).to_contain_text("is not a share")
    assert "400" in page.errors.pop()
    assert shown(page) == refused
    for _ in range(5):
        shown(page)
        page.keyboard.press("n")
    expect(page.locator("#review-name")).to_have_text("Nothing is left to review")
    assert search.done
    with page.expect_download() as download:
        page.get_by_role("button", name="Download finds").click()
    assert len(Path(download.value.path()).read_text().splitlines()) == 1 + 4


def test_a_cell_is_shown_in_colour_among_its_neighbours(page, serve, cli, connect, tmp_path, rng):
    colours = rng.integers(0, 255, (5, 6, 3), np.uint8)
    Image.fromarray(colours.repeat(32, 0).repeat(32, 1)).save(scene := tmp_path / "site.png")
    cli("new", tmp_path / "a.atd", "--scene", scene, "--layer", scene, "--cell", 32, "--budget", 5)
    row, col = divmod(review(page, url := serve("serve", "a.atd")), 6)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#review-progress")).to_contain_text("found 1")
    (find,) = Search.open(tmp_path / "a.atd").table("finds")
    box = [find[side] for side in ("left", "top", "right", "bottom")]
    assert box == [32 * col, 32 * row, 32 * col + 32, 32 * row + 32]

    def picture(route, **query):
        return np.array(
            Image.open(io.BytesIO(connect(url).get(f"../page/{route}", params=query).content))
        )

    assert (picture("look", index=14, side=300)[50::100, 50::100] == colours[1:4, 1:4]).all()
    backdrop = picture("picture", layer="backdrop", name="site in colour")
    assert np.corrcoef(backdrop.ravel(), colours.ravel())[0, 1] > 0.999
    assert connect(url).get("../page/look", params={"index": 30, "side": 99}).status_code == 400


def test_molecules_are_drawn_in_the_list_and_on_their_card(page, serve, tmp_path):
    sites = Sites(smiles=["CCO", "Oc1ccccc1"], ids=["ethanol", "phenol"])
    Search(sites=sites, budget=2, outcomes="value", path=tmp_path / "a.atd")
    page.goto(serve("serve", "a.atd"))
    expect(page.locator("canvas.thumbnail[width='144']")).to_have_count(2)
    page.get_by_role("button", name="phenol").click()
    expect(page.locator("#look")).to_have_attribute("width", "512")
    expect(page.locator("#cell-about")).to_contain_text("Oc1ccccc1")
