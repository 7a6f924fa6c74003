import numpy as np

from diffatd.base.packing import pack, unpack


def test_the_same_content_gives_the_same_bytes():
    settings, arrays = {"name": 'Fläche "7"\n'}, {"höhe": np.arange(3.0), "b": np.eye(2) > 0}
    (data,) = {pack(settings, arrays) for _ in range(40)}
    read, again = unpack(data, "It", "write it again")
    assert read == settings
    np.testing.assert_equal(again, arrays)
