"""Each stated limit refuses before the job takes memory. The files are sparse, or only headers."""

import json
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
import rasterio

CAP = 2**30
CASES = {
    "Search(shape=(10**5, 10**5), budget=1)": "16,777,216",
    "Search(shape=(4096, 4096), budget=10**6 + 1)": "1,000,000",
    "Search(shape=(99, 99), budget=2000).ask_batch(2000)": "1,000 cells",
    "small.tell((0, 0), outcome=0, note='x' * 10_001)": "10,000 characters",
    "Search(shape=(4097, 8), budget=1, prior=prior, policy='diffatd')": "4,096 pixels",
    "Search(shape=(4096, 4096), budget=1, prior=prior, policy='diffatd')": "67,108,864",
    "Search(shape=(99, 99), budget=1, policy='thompson')": "4,096 cells",
    "area_grid((0, 0, 130, 10), '1km')": "120 degrees",
    "area_grid((0, 0, 10, 10), '1m')": "16,777,216",
    "read_scene('huge.png')": "178956970 pixels",
    "read_scene('huge.npy')[:, :]": "1,073,741,824",
    "read_scene('large.tif')[:, :]": "1,073,741,824",
    "read_scene('huge.tif')": "68,719,476,736",
    "read_target('a.txt', read_scene('large.tif'))": "1,073,741,824",
    "read_target('huge.txt', scene)": "64 MB",
    "read_shapes('huge.json')": "512 MB",
    "small.tell_sheet('huge.csv')": "128 MB",
    "small.tell_sheet('long.csv')": "1,048,576 rows",
    "small.tell_sheet('bomb.zip')": "128 MB",
    "small.tell_sheet('bomb.xlsx')": "256 MB",
    "read_occurrences('bomb.zip')": "32 GB",
    "load_prior('huge.npy')": "1024 MB",
    "fit_prior(np.broadcast_to(np.uint8(0), (9000, 512, 512)))": "2,147,483,648",
    "fit_prior('pictures')": "2,147,483,648",
    "boed.Maximiser(range(5000))": "4,096",
    "boed.posterior(boed.problem('death-process').model, 1, 3, samples=10**9)": "67,108,864",
}
PROGRAM = """
import json, resource, sys
import numpy as np
from diffatd import *

small, scene, prior = Search(shape=(9, 9), budget=9), read_scene("a.npy"), load_prior("a.prior")
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
said = {}
for case in sys.argv[2:]:
    try:
        said[case] = f"Not refused: {eval(case)}"
    except Exception as error:
        said[case] = str(error) if isinstance(error, DiffATDError) else type(error).__name__
print(json.dumps(said))
"""


def png_header(side):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"") + chunk(b"IEND", b"")


@pytest.fixture(scope="module")
def said(tmp_path_factory, grey_prior):
    if sys.platform != "linux":
        pytest.skip("needs sparse files and a cap on memory")
    folder = tmp_path_factory.mktemp("limits")
    grey_prior.save(folder / "a.prior")
    np.save(folder / "a.npy", np.zeros((9, 9)))
    np.lib.format.open_memmap(folder / "huge.npy", "w+", np.uint8, (40_000, 40_000))
    for name in ("huge.txt", "huge.json", "huge.csv"):
        with (folder / name).open("wb") as file:
            file.truncate(2**31)
    (folder / "long.csv").write_text("row,col,outcome\n" + "0,0,0\n" * 1_100_000)
    (folder / "huge.png").write_bytes(png_header(50_000))
    (folder / "pictures").mkdir()
    for number in range(30):
        (folder / "pictures" / f"{number}.png").write_bytes(png_header(9000))
    for name, side in (("large", 40_000), ("huge", 300_000)):
        layout = {"tiled": True, "blockxsize": 4096, "blockysize": 4096, "sparse_ok": True}
        place = "EPSG:32633", rasterio.Affine.scale(2, -2)
        rasterio.open(
            folder / f"{name}.tif", "w", "GTiff", side, side, 1, *place, "uint8", **layout
        ).close()
    with zipfile.ZipFile(folder / "bomb.zip", "w") as archive:
        archive.writestr("records.csv", "")
        archive.getinfo("records.csv").file_size = 2**36
    with zipfile.ZipFile(folder / "bomb.xlsx", "w") as archive:
        for name in ("[Content_Types].xml", "xl/workbook.xml"):
            archive.writestr(name, "")
        archive.getinfo("xl/workbook.xml").file_size = 2**36
    command = [sys.executable, "-c", PROGRAM, str(CAP), *CASES]
    return json.loads(
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    )


def test_each_limit_refuses_under_a_memory_cap(said):
    assert {case: said[case] for case, limit in CASES.items() if limit not in said[case]} == {}
