"""Searches from SMILES and from pictures: what they find, and how quickly they answer.

OMP_NUM_THREADS=1 python benchmarks/described.py DATA molecules|tiles|plate|review
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil
from browsers import launched

from diffatd import Search, Sites

MOLECULES = "esol_solubility", "bace_pic50", "lipophilicity_low", "hiv_actives"
SEEDS, RUNS, WANTED, REVIEWS = 8, 96, 15, 40
LIBRARY, PLATE = 50_000, 384
FILES, KEYS, PAUSES = 10_000, 50, (1, 0.3, 0)
DIFFATD = sys.executable, "-m", "diffatd"
PRESS = """async (key) => {
  const canvas = document.getElementById("review-picture"), was = canvas.dataset.index;
  const start = performance.now();
  canvas.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  do await new Promise(requestAnimationFrame);
  while (!canvas.dataset.index || canvas.dataset.index === was);
  return performance.now() - start;
}"""


def found(sites, truth, worth, budget, **settings):
    """Over the best attainable."""
    search = Search(sites=sites, budget=budget, **settings)
    while not search.done:
        search.tell(site := search.ask(), outcome=truth[site.index])
    places = [told.cell.index for told in search.measurements]
    return worth[places].sum() / np.sort(worth)[-budget:].sum()


def say(name, scores):
    error = np.std(scores, ddof=1) / len(scores) ** 0.5
    print(f"{name:42}{np.mean(scores):.3f} ± {error:.3f}", flush=True)


def molecules(data):
    scores = {"1,024 bits": [], "SMILES": []}
    for name in MOLECULES:
        arrays = np.load(data / "corpus/candidates" / f"{name}.npz")
        truth = arrays["truth"] * (-1.0 if arrays.get("goal") == "low" else 1.0)
        kind, budget = str(arrays["outcomes"]), int(np.clip(len(truth) // 20, 40, 200))
        worth = 1.0 * (truth >= np.quantile(truth, 0.95)) if kind == "value" else truth
        for seed in range(SEEDS):
            at = np.random.default_rng(seed).permutation(len(truth))
            bits = np.unpackbits(arrays["bits"], axis=1)[at]
            ways = Sites(features=bits), Sites(smiles=arrays["smiles"][at])
            for kept, sites in zip(scores.values(), ways, strict=True):
                kept.append(found(sites, truth[at], worth[at], budget, outcomes=kind, seed=seed))
        for way, kept in scores.items():
            say(f"{name}, {way}", kept[-SEEDS:])
    for way, kept in scores.items():
        say(f"All, {way}", np.reshape(kept, (-1, SEEDS)).mean(0))


def tiles(data):
    """Each class in turn is cut down to 15 scenes, and sought among all the others."""
    files = np.array(sorted((data / "overhead/train").glob("*.jpg")))
    classes = np.array([file.stem.rpartition("_")[2] for file in files])
    scores = {"From nothing": [], "From one example": []}
    for seed, sought in enumerate(islice(cycle(np.unique(classes)), RUNS)):
        rng = np.random.default_rng(seed)
        example, *kept = rng.permutation(np.flatnonzero(classes == sought))[: WANTED + 1]
        at = rng.permutation([*kept, *np.flatnonzero(classes != sought)])
        sites, truth = Sites(pictures=files[at]), 1.0 * (classes[at] == sought)
        for listed, hint in zip(scores.values(), (None, sites.like(files[example])), strict=True):
            listed.append(found(sites, truth, truth, REVIEWS, hint=hint, seed=seed))
    for way, listed in scores.items():
        say(way, listed)


def plate(data):
    """From a file of 50,000 SMILES to the first 384, with the memory of all processes together."""
    known = np.load(data / "molecules/enamine10k.npz")["smiles"].astype(str).tolist()
    smiles = [f"{start}.{one}" if start else one for start in ("", *"ONSF") for one in known]
    rows = "".join(f"Z{n},{one}\n" for n, one in enumerate(smiles[:LIBRARY]))
    Path("library.csv").write_text(f"id,smiles\n{rows}")
    for words in (
        f"new a.atd --sites library.csv --budget {2 * PLATE} --outcomes value",
        f"ask a.atd -n {PLATE} --out plate.csv",
    ):
        start, before, most = time.perf_counter(), os.times(), 0
        process = psutil.Popen([*DIFFATD, *words.split()], stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                most = max(most, sum(one.memory_info().rss for one in family))
            time.sleep(0.1)
        cpu = sum(os.times()[2:4]) - sum(before[2:4])
        took = f"{time.perf_counter() - start:.1f} s, {cpu:.1f} s of CPU, {most >> 20} MB"
        print(f"{words.split()[0]}: {took}, exit status {process.returncode}")


def review(data):
    """10,000 files, which repeat the 620 scenes so that the encoder's cache has them all."""
    from playwright.sync_api import sync_playwright

    Path("tiles").mkdir()
    for n, file in enumerate(islice(cycle(sorted((data / "overhead/train").glob("*.jpg"))), FILES)):
        shutil.copy(file, f"tiles/{n:05}_{file.name}")
    Search(sites=Sites(pictures="tiles"), budget=min(FILES, 500), path="a.atd")
    command = [*DIFFATD, "serve", "a.atd", "--port", "0"]
    with (
        sync_playwright() as driver,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            page = launched(driver).new_page()
            page.goto(server.stdout.readline().split()[-1])
            page.click("#start-review", timeout=300_000)
            page.wait_for_selector(
                "#review-picture[data-index]:not([data-index=''])", timeout=300_000
            )
            for pause in PAUSES:
                times = []
                for _ in range(KEYS):
                    time.sleep(pause)
                    times.append(
                        page.evaluate(PRESS, "ny"["tennis" in page.inner_text("#review-name")])
                    )
                figures = np.quantile(times, [0.5, 0.9, 1]).round()
                print(f"A key every {pause} s: median, 90th percentile and most ms {figures}")
        finally:
            server.kill()


if __name__ == "__main__":
    folder, job = Path(sys.argv[1]).resolve(), sys.argv[2]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        {one.__name__: one for one in (molecules, tiles, plate, review)}[job](folder)
