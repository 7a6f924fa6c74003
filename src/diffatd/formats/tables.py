"""Tables for users to open."""

import csv
import io
from collections.abc import Sequence

from diffatd.events import Measurement
from diffatd.formats.files import PathLike, write_whole


def write_measurements(path: PathLike, measurements: Sequence[Measurement]) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["number", "row", "col", "outcome"])
    writer.writerows([n, *m.cell, m.outcome] for n, m in enumerate(measurements, start=1))
    write_whole(path, text.getvalue().encode())
