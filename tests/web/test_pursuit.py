import numpy as np
import pytest
import shapely

import diffatd

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_moving_target_is_followed_on_the_page(page, serve, tmp_path):
    grid = diffatd.area_grid((10, 50, 10.028, 50.018), "100m")
    search = diffatd.Search(
        grid=grid, budget=9, n_targets=1, detection=0.5, path=tmp_path / "a.atd"
    )
    twin, track, wood = search.snapshot(), tmp_path / "north.geojson", tmp_path / "wood.geojson"
    track.write_text(shapely.to_geojson(shapely.LineString([(10.005, 50.005), (10.02, 50.015)])))
    wood.write_text(shapely.to_geojson(shapely.box(10.01, 50.002, 10.02, 50.008)))
    page.goto(serve("serve", "a.atd"))

    def send(form, says, button=None, **fields):
        if (fold := page.locator(f"details:not([open]):has(#{form}) > summary")).count():
            fold.click()
        for name, value in fields.items():
            field = page.locator(f"#{form} [name={name}]")
            field.set_input_files(value) if name == "file" else field.fill(value)
        page.locator(f"#{form}").get_by_role("button", name=button, exact=bool(button)).last.press(
            "Enter"
        )
        expect(page.locator(f"#{form} .message")).to_contain_text(says)

    expect(page.locator("#moves")).to_have_text("The target stays put.")
    send("motion", "from now on", spread="200m")
    send("advance", "backwards", time="-1h")
    send("advance", "outside", time="30min")
    send("track", "no unit", file=track, width="40")
    send("track", "Recorded the track", width="40m", team="North", when="15min")
    expect(page.locator("#sweeps")).to_have_text("the track north.geojson, North, at 0.25 h")
    send("clue", "Select a place", factor="5")
    page.locator("#map").click()
    send("clue", "Recorded the clue", radius="300m")
    send("divide", "1 segment", file=wood)
    send("segments", "Handed out 1 to North", "Hand out the best", team="north")
    send("segments", "Recorded segment 1", "Searched: 1", detection="0.8")
    send("logistics", "start is set", "Start at the selection", travel="15", team="North")
    expect(page.locator("#outing")).to_be_visible()

    middle = search.settings()["start"]["North"]
    twin.set_motion(diffatd.Motion(spread=2))
    twin.advance(0.5)
    twin.tell_track(track, width=0.4, when=0.25)
    twin.add_clue(middle, factor=5, radius=3)
    twin.tell_track(wood, detection=0.8)
    assert np.allclose(search.explain().expected, twin.explain().expected, rtol=1e-9)
    page.get_by_label("Swept", exact=True).check()
    expect(page.locator("#layer-about")).to_contain_text("tracks and segments")
    page.locator("#time").fill("2")  # Before the track, and so with no such map.
    expect(page.locator("#sweeps")).to_be_empty()
    expect(page.locator("#success")).to_contain_text("success 0%")
    page.errors[:] = [error for error in page.errors if "400" not in error]
