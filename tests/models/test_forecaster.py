import numpy as np

from diffatd.samples import galaxies


def test_an_unmeasured_cell_is_never_certain(play):
    sky, bright, _ = galaxies()
    search = play(sky, bright, cell=4, budget=90)
    assert np.count_nonzero(search.explain().uncertainty < 1e-3) == 90
