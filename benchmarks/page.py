"""How quickly the page answers, in Chromium: python benchmarks/page.py"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from browsers import launched
from playwright.sync_api import sync_playwright

import diffatd

GRIDS = (32, 150), (1000, 300)  # Each as its side, and how many cells are measured.
CLICKS, FRAMES = 20, 90
LATER = 10  # Cells that another program measures while the page is open.
CLICK = """async ([x, y]) => {
  const start = performance.now(), map = document.getElementById("map");
  const state = document.getElementById("cell-state");
  map.setPointerCapture = () => {};
  const answered = new Promise((done, fail) => {
    new MutationObserver(done).observe(state, { childList: true });
    setTimeout(fail, 60_000, new Error("The click got no answer."));
  });
  for (const kind of ["pointerdown", "pointerup"])
    map.dispatchEvent(new PointerEvent(kind, { clientX: x, clientY: y }));
  await answered;
  return performance.now() - start;
}"""
ZOOM = """async (frames) => {
  const times = [], map = document.getElementById("map");
  for (let n = 0; n < frames; n++) {
    const deltaY = n < frames / 2 ? -30 : 30;
    map.dispatchEvent(new WheelEvent("wheel", { deltaY, clientX: 450, clientY: 400 }));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""


def measure(page, side, told, folder):
    search = diffatd.Search(shape=(side, side), budget=told + 50, path=folder / f"{side}.atd")
    cells = [
        divmod(int(n), side) for n in np.random.default_rng(0).choice(side**2, told + LATER, False)
    ]
    search.tell_many({"cell": cell, "outcome": n % 5 == 0} for n, cell in enumerate(cells[:told]))
    command = [sys.executable, "-m", "diffatd", "serve", folder / f"{side}.atd", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().split()[-1])
            page.wait_for_selector("#scale", timeout=300_000)
            # Each is far from the last, since a click on the selected cell gets no answer.
            points = ([300 + 9 * n + 150 * (n % 2), 280 + 7 * n] for n in range(CLICKS))
            clicks = [page.evaluate(CLICK, point) for point in points]
            frames, delays = np.diff(page.evaluate(ZOOM, FRAMES)), []
            for count, cell in enumerate(cells[told:], 1):
                search.tell(cell, outcome=0)
                start = time.perf_counter()
                page.wait_for_function(
                    f"() => document.getElementById('left').textContent == {50 - count}"
                )
                delays.append(time.perf_counter() - start)
        finally:
            server.kill()
    print(
        f"| {side}x{side}, {told} measured | {np.median(clicks):.0f} ms | {max(clicks):.0f} ms | "
        f"{np.median(frames):.0f} ms | {max(delays):.1f} s |"
    )


print("| Grid | A click | The slowest of 20 | A frame of zoom | Another's record shows within |")
with sync_playwright() as driver, tempfile.TemporaryDirectory() as folder:
    browser = launched(driver)
    for side, told in GRIDS:
        measure(browser.new_page(), side, told, Path(folder))
