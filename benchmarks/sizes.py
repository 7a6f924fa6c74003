"""Time and peak memory of large searches with layers and sites.

OMP_NUM_THREADS=1 python benchmarks/sizes.py   # On Linux, whose peak memory it reads.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import scipy.sparse
from worlds import smooth

from diffatd import Search, Sites

BUDGET, SIDE, LAYERS = 300, 1000, 200
LIBRARY, TOLD, BATCH = 50_000, 2500, 500


def in_turn(search, truth):
    seconds = []
    while not search.done:
        start = time.perf_counter()
        search.tell(spot := search.ask(), outcome=truth.flat[spot.index])
        seconds.append(time.perf_counter() - start)
    ms = 1000 * np.array(seconds[1:])
    return f"{seconds[0]:.1f} s to the first, then {ms.mean():.1f} ms (median {np.median(ms):.1f})"


def grid(rng, side, count, outcomes):
    layers = {str(n): smooth(rng, (side, side), 2).astype(np.float16) for n in range(count)}
    rate = np.exp(layers["0"] - layers["1"] - 2.0, dtype=float)
    truth = rng.poisson(rate) if outcomes == "count" else 1.0 * (rate > 1)
    return in_turn(
        Search(shape=truth.shape, budget=BUDGET, layers=layers, outcomes=outcomes), truth
    )


def sites(rng):
    features = rng.standard_normal((SIDE**2, 32), np.float32)
    search = Search(sites=Sites(features=features), budget=BUDGET, outcomes="value")
    return in_turn(search, features[:, 0] - features[:, 1] ** 2)


def batch(rng):
    bits = scipy.sparse.random_array((LIBRARY, 2048), density=0.03, format="csr", rng=rng) > 0
    truth = bits @ rng.normal(size=2048)
    search = Search(sites=Sites(features=bits), budget=TOLD + BATCH, outcomes="value")
    search.tell_many([{"cell": search.sites[n], "outcome": truth[n]} for n in range(TOLD)])
    start = time.perf_counter()
    search.ask_batch(BATCH)
    return f"{time.perf_counter() - start:.1f} s"


JOBS = {
    f"{SIDE**2 // 100:,} cells, 10 layers, counts": (grid, SIDE // 10, 10, "count"),
    f"{SIDE**2 // 100:,} cells, 10 layers, shares": (grid, SIDE // 10, 10, "share"),
    f"{SIDE**2:,} cells, {LAYERS} layers, counts": (grid, SIDE, LAYERS, "count"),
    f"{SIDE**2:,} sites, 32 features": (sites,),
    f"A batch of {BATCH} from {LIBRARY:,} sites with 2,048 bits, after {TOLD:,} results": (batch,),
}


def measured(job, *arguments):
    said = job(np.random.default_rng(0), *arguments)
    return said, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts KiB.


if __name__ == "__main__":
    for name, job in JOBS.items():
        with ProcessPoolExecutor(1) as alone:  # So that each has its own peak.
            said, peak = alone.submit(measured, *job).result()
        print(f"| {name} | {said} | {peak:.2f} GB |", flush=True)
