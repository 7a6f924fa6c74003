import numpy as np
import pytest
from PIL import Image

from diffatd import FileError
from diffatd.formats.images import image_files, read_image, read_mask


@pytest.mark.parametrize(("dtype", "suffix"), [(np.uint16, "png"), (np.float32, "tif")])
def test_deep_images_keep_their_values(dtype, suffix, tmp_path):
    pixels = (np.arange(12).reshape(3, 4) * 5000).astype(dtype)
    Image.fromarray(pixels).save(tmp_path / f"a.{suffix}")
    assert np.array_equal(read_image(tmp_path / f"a.{suffix}"), pixels)


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.array([[1, 2, 3]], np.uint8)).save(tmp_path / "a.png", exif=exif)
    assert read_image(tmp_path / "a.png").tolist() == [[1], [2], [3]]


@pytest.mark.parametrize("values", [[0, 0, 1, 1], [0, 127, 128, 255]])
def test_masks_split_at_half(values, tmp_path):
    Image.fromarray(np.array([values], np.uint8)).save(tmp_path / "m.png")
    assert read_mask(tmp_path / "m.png", (1, 4)).tolist() == [[False, False, True, True]]


def test_hidden_and_other_files_are_passed_over(tmp_path):
    for name in ("._a.png", "a.PNG", "notes.txt"):
        (tmp_path / name).touch()
    assert image_files(tmp_path) == [tmp_path / "a.PNG"]
    with pytest.raises(FileError, match=r"a\.PNG"):
        read_image(tmp_path / "a.PNG")
