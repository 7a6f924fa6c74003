"""How quickly the page answers, in Chromium: python benchmarks/page.py"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import diffatd

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
CLICK = """async ([x, y]) => {
  const start = performance.now(), map = document.getElementById("map");
  const state = document.getElementById("cell-state");
  map.setPointerCapture = () => {};
  const answered = new Promise((done) =>
    new MutationObserver(done).observe(state, { childList: true }));
  for (const kind of ["pointerdown", "pointerup"])
    map.dispatchEvent(new PointerEvent(kind, { clientX: x, clientY: y }));
  await answered;
  return performance.now() - start;
}"""
ZOOM = """async () => {
  const times = [], map = document.getElementById("map");
  for (let n = 0; n < 90; n++) {
    const deltaY = n < 45 ? -30 : 30;
    map.dispatchEvent(new WheelEvent("wheel", { deltaY, clientX: 450, clientY: 400 }));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""


def measure(page, side, told, folder):
    search = diffatd.Search(shape=(side, side), budget=told + 50, path=folder / f"{side}.atd")
    cells = [
        divmod(int(n), side) for n in np.random.default_rng(0).choice(side**2, told + 10, False)
    ]
    search.tell_many({"cell": cell, "outcome": n % 5 == 0} for n, cell in enumerate(cells[:told]))
    command = [sys.executable, "-m", "diffatd", "serve", folder / f"{side}.atd", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().split()[-1])
            page.wait_for_selector("#scale", timeout=300_000)
            clicks = [page.evaluate(CLICK, [300 + 18 * n, 280 + 7 * n]) for n in range(20)]
            frames, delays = np.diff(page.evaluate(ZOOM)), []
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
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    for side, told in ((32, 150), (1000, 300)):
        measure(browser.new_page(), side, told, Path(folder))
