import numpy as np
import pytest

import diffatd
from diffatd.views.frame import Layout, scale_bar


@pytest.mark.parametrize("area", [(-1.3, 51.7, -1.2, 51.75), (179.9, -17, -179.9, -16.9)])
def test_the_axes_and_the_bar_of_a_grid_on_the_earth_are_true(area):
    geod = pytest.importorskip("pyproj").Geod(ellps="WGS84")
    grid = diffatd.area_grid(area, "500m")
    frame = Layout(grid).frame
    corner, across = frame.values[:, 0, 0], frame.values[:, 0, -1]
    assert geod.inv(*corner, *grid.lonlat((0, 0)))[2] == pytest.approx(250 * 2**0.5, rel=0.01)
    assert 0 < across[0] - corner[0] < 0.3
    steps, text = scale_bar(frame)
    metres = geod.inv(*corner, *across)[2] * steps / frame.width
    assert metres == pytest.approx(1000 * float(text.removesuffix(" km")), rel=0.01)


def test_a_stage_that_runs_backwards_reads_backwards():
    frame = Layout(diffatd.Grid((40, 80), 4, stage=diffatd.Stage((0.5, -0.25), (100, 7)))).frame
    assert frame.values[:, -1, -1].tolist() == [140, -3]
    assert (frame.aspect, scale_bar(frame)) == (0.5, (5, "10 um"))


def test_sites_keep_their_shape_on_the_ground_with_north_up():
    layout = Layout(
        diffatd.Sites(coordinates={"lon": [179.9, -179.9, 179.9], "lat": [60, 60, 60.1]})
    )
    origin, east, north = layout.steps(np.arange(3))
    assert (east - origin)[0] == pytest.approx((origin - north)[1], rel=0.01)
    assert (origin - north)[1] * layout.frame.step == pytest.approx(11_120, rel=0.01)
