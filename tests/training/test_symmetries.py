import numpy as np

from diffatd.training.scenes import Scenes
from diffatd.training.symmetries import Move, symmetries

STILL, MIRROR = Move(False, False, False), Move(False, False, True)


def test_textures_with_no_direction_allow_every_move_that_fits(rng):
    assert len(symmetries(Scenes(rng.normal(size=(32, 12, 12))))) == 8
    assert len(symmetries(Scenes(rng.normal(size=(32, 12, 16))))) == 4


def test_scenes_with_a_top_and_a_bottom_are_only_mirrored(rng):
    skies = rng.normal(size=(64, 12, 12)) + np.linspace(3, 0, 12)[:, None]
    assert symmetries(Scenes(skies)) == [STILL, MIRROR]


def test_scan_lines_are_flipped_but_never_turned(rng):
    lines = rng.normal(size=(200, 12, 1)) + 0.1 * rng.normal(size=(200, 12, 12))
    assert [move.transpose for move in symmetries(Scenes(lines))] == [False] * 4
