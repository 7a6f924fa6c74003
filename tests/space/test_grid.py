import numpy as np
import pytest

from diffatd import Grid, InputError


def test_windows_tile_an_uneven_scene_exactly():
    grid = Grid((10, 7, 3), (4, 3))
    covered = np.zeros((10, 7))
    for place in np.ndindex(grid.rows, grid.cols):
        covered[grid.at(place).window] += 1
    assert (grid.rows, grid.cols) == (3, 3)
    assert (covered == 1).all()


def test_means_match_each_window(rng):
    grid, scene = Grid((10, 7, 2), (4, 3)), rng.integers(0, 256, (10, 7, 2), np.uint8)
    means = grid.means(scene)
    for place in np.ndindex(3, 3):
        assert means[place] == pytest.approx(scene[grid.at(place).window].mean((0, 1)))


@pytest.mark.parametrize(
    ("shape", "cell", "cause"),
    [
        ((8,), 1, "height, width"),
        (8, 1, "height, width"),
        ((8, 0), 1, "at least 1"),
        ((8, 8), 0, "cell"),
        ((8, 8), 1.5, "whole number"),
        ((8, 8), (1, 2, 3), "one number of pixels or two"),
        ((10**6, 10**6), 1, "limit"),
    ],
)
def test_bad_grids_are_refused(shape, cell, cause):
    with pytest.raises(InputError, match=cause):
        Grid(shape, cell)
