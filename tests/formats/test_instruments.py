"""Files as microscopes and beamlines write them."""

import subprocess
import sys

import h5py
import hdf5plugin
import numpy as np
import pytest
import tifffile

from diffatd import FileError, read_scene, scene_grid

FRAMES = np.arange(7 * 6 * 8, dtype=np.uint16).reshape(7, 6, 8)
pytestmark = pytest.mark.usefixtures("here")


def plot(file, name="entry/data", **attributes):
    group = file.require_group(name)
    group.attrs.update(NX_class="NXdata", **attributes)
    return group


def test_each_position_and_time_of_an_ome_tiff_has_its_own_stage():
    with tifffile.TiffWriter("a.ome.tif") as file:
        for size, unit, xs in [(0.5, "µm", [10, 11]), (2, "mm", [3, 3.25])]:
            plane = {"PositionX": xs, "PositionY": [-1, -2]}
            plane |= {"PositionXUnit": [unit] * 2, "PositionYUnit": [unit] * 2}
            about = {"axes": "TYX", "PhysicalSizeX": size, "PhysicalSizeY": size, "Plane": plane}
            file.write(FRAMES[:2], metadata=about)
    stages = [read_scene("a.ome.tif", slice=n).stage for n in range(4)]
    assert [s.origin for s in stages] == [(10, -1), (11, -2), (3000, -1000), (3250, -2000)]
    assert [s.pixel[0] for s in stages] == [0.5, 0.5, 2, 2]


def test_a_master_file_gives_the_frames_that_it_links(here, caplog):
    frames = FRAMES.copy()
    frames[:, 3] = 65535
    with h5py.File("master.h5", "w") as master:
        master["entry/instrument/detector/flatfield"] = np.ones((6, 8))
        for n, block in enumerate(np.split(frames, [3, 6]), 1):
            with h5py.File(f"part{n}.h5", "w") as file:
                file.create_dataset("entry/data/data", data=block, **hdf5plugin.Bitshuffle())
            plot(master)[f"data_{n:06}"] = h5py.ExternalLink(f"part{n}.h5", "entry/data/data")
    assert [read_scene("master.h5", slice=n)[:, :][0, 0, 0] for n in range(7)] == [*frames[:, 0, 0]]
    assert (~read_scene("master.h5", slice=6).read()[1]).sum(1).tolist() == [0, 0, 0, 8, 0, 0]
    assert read_scene("master.h5::entry/instrument/detector/flatfield")[:, :].min() == 1
    with pytest.raises(ValueError, match="holds 7 slice"):
        read_scene("master.h5")
    (here / "part3.h5").unlink()
    assert read_scene("master.h5", slice=5)[:, :][0, 0] == 240
    assert "part3.h5 is missing" in caplog.text
    (here / "part1.h5").unlink()
    with pytest.raises(FileError, match=r"part1\.h5, which is missing"):
        read_scene("master.h5", slice=0)


def test_a_link_to_a_missing_file_is_named():
    with h5py.File("a.h5", "w") as file:
        file["dark"], file["frames"] = FRAMES[0], h5py.ExternalLink("gone.h5", "data")
    with pytest.raises(FileError, match=r"gone\.h5"):
        read_scene("a.h5")


def test_the_fill_of_a_virtual_data_set_is_no_data(here):
    layout = h5py.VirtualLayout((2, 8, 8), "i4")
    for n in range(2):
        with h5py.File(f"{n}.h5", "w") as file:
            file["strip"] = FRAMES[n]
            layout[n, :6] = h5py.VirtualSource(file["strip"])
    with h5py.File("a.h5", "w") as file:
        file.create_virtual_dataset("mosaic", layout, fillvalue=-1)
    (here / "1.h5").unlink()
    pixels, valid = read_scene("a.h5", slice=0).read()
    assert (pixels[valid].ravel().tolist(), valid.sum()) == (FRAMES[0].ravel().tolist(), 48)
    with pytest.raises(FileError, match=r"1\.h5, which is missing"):
        read_scene("a.h5", slice=1)
    with h5py.File("1.h5", "w") as file:
        file["other"] = FRAMES[1]
    with pytest.raises(FileError, match=r"1\.h5::/strip"):
        read_scene("a.h5", slice=1)


@pytest.mark.parametrize(
    ("across", "down", "unit", "position"),
    [
        (200 + 2 * np.arange(8), 30 + 5 * np.arange(6), "um", (210, 45)),
        (200 - 2 * np.arange(8), 0.03 - 0.005 * np.arange(6), "millimetre", (190, 15)),
        (np.arange(9), np.arange(7), "microns", (5.5, 3.5)),
        (np.arange(8) ** 2, np.arange(6), "um", None),
        (np.arange(8), np.arange(6), "eV", None),
    ],
)
@pytest.mark.parametrize("old", [False, True])
def test_nexus_axes_give_the_stage(across, down, unit, position, old):
    with h5py.File("a.nxs", "w") as file:
        group = plot(file, **{} if old else {"signal": "counts", "axes": [".", "v", "h"]})
        file["entry/instrument/dark"], file["entry/camera/data"] = FRAMES[0], FRAMES
        group["counts"], group["h"], group["v"] = file["entry/camera/data"], across, down
        group["h"].attrs["units"], group["v"].attrs["units"] = np.bytes_(b"\xb5m"), unit
        group["counts"].attrs.update({"signal": 1, "axes": np.bytes_(b"t:v:h")} if old else {})
    for name in ("a.nxs", "a.nxs::entry/camera/data"):
        scene = read_scene(name, slice=2)
        assert (scene[:, :][..., 0] == FRAMES[2]).all()
        assert scene_grid(scene, 1).at((3, 5)).position == position


@pytest.mark.parametrize("block", [512, 2048, 2**16])
def test_a_user_block_may_have_any_size(block):
    with h5py.File("a.dat", "w", userblock_size=block) as file:
        file["image"] = FRAMES[1]
    assert read_scene("a.dat")[:, :][0, 0] == 48


def test_detectors_filters_need_no_import_by_the_user():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("a", data=np.ones((64, 64)) * 3, **hdf5plugin.LZ4())
        file.create_dataset("b", data=np.ones((64, 64)) * 4, **hdf5plugin.Bitshuffle())
    code = "import diffatd; print(*(diffatd.read_scene('a.h5::' + n)[:, :].mean() for n in 'ab'))"
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"3.0", b"4.0"]


@pytest.mark.parametrize("shared", [True, False])
def test_a_file_that_is_still_being_written(shared):
    code = f"""
import sys, h5py
with h5py.File("a.h5", "w", libver="latest") as file:
    frames = file.create_dataset("frames", (1, 6, 8), "i4", maxshape=(None, 6, 8))
    if {shared}:
        file.swmr_mode = True
    frames.resize(2, axis=0)
    frames[1] = 9
    frames.flush()
    print(flush=True)
    sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as writer:
        writer.stdout.readline()
        if shared:
            assert (read_scene("a.h5", slice=1)[:, :] == 9).all()
        else:
            with pytest.raises(FileError, match="Another program is writing"):
                read_scene("a.h5", slice=1)
