"""Drive an instrument from Python, safe against crashes. Stop it at any moment and start it again.

python examples/instrument.py scan.atd
"""

import sys
import time
from pathlib import Path

import diffatd
from diffatd.samples import galaxies

SKY, BRIGHT, _ = galaxies()


def measure(cell):
    """Stands for the instrument: a cell's pixels, and the share of them that is target."""
    time.sleep(0.02)
    return SKY[cell.window], BRIGHT[cell.window].mean()


path = Path(sys.argv[1])
if path.exists():
    search = diffatd.Search.open(path)
    print(f"Carrying on after {len(search.measurements)} measurements")
else:
    search = diffatd.Search(shape=(128, 128, 3), cell=4, budget=100, path=path)

while not search.done:
    cell = search.ask()  # After a crash, this is the cell that was being measured.
    pixels, share = measure(cell)
    search.tell(cell, content=pixels, outcome=share)
    print(f"{cell}: {share:.2f}", flush=True)

print(f"Found {search.found:.1f} in {len(search.measurements)} measurements")
