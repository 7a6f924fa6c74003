"""What batches and costs do to the target found, on the overhead suite.

OMP_NUM_THREADS=1 python benchmarks/planning.py out/suites
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

import diffatd
from diffatd.bench.cases import Case
from diffatd.bench.suite import Suite
from diffatd.policies import Auto
from diffatd.search.simulation import evaluate

BUDGET, BATCH, TRAVEL, COST_BUDGET = 200, 8, 0.5, 400


class TopOfTheMap(Auto):
    """The baseline: the best cells of one map, with no regard for each other."""

    def batch(self, state, n, rng):
        total = np.where(state.free, self.score(state, rng).total, -np.inf)
        return [divmod(index, total.shape[1]) for index in np.argsort(-total, axis=None)[:n]]


def run(case: Case, n: int, stop=lambda search: False, **settings) -> diffatd.Search:
    search = diffatd.Search(grid=case.space, **settings)
    while not (search.done or stop(search)):
        for cell in search.ask_batch(n):
            outcome = case.target[cell.window].mean()
            search.tell(cell, content=case.pixels[cell.window], outcome=outcome)
    return search


def costs(case: Case, seed: int) -> tuple[float, float]:
    """Target for 100 of cost, on ground of random difficulty: heeding the costs, and not."""
    ground = gaussian_filter(np.random.default_rng(seed).normal(size=case.space.map_shape), 3)
    price = np.exp(0.7 * ground / ground.std())

    def spent(search):
        stops = np.array([(0, 0), *(tuple(m.cell) for m in search.measurements)])
        return price[tuple(stops[1:].T)].sum() + TRAVEL * np.hypot(*np.diff(stops, axis=0).T).sum()

    options = {"cost": price, "travel": TRAVEL, "start": (0, 0), "cost_budget": COST_BUDGET}
    heeding = run(case, 1, budget=price.size, seed=seed, **options)
    ignoring = run(
        case, 1, lambda search: spent(search) >= COST_BUDGET, budget=price.size, seed=seed
    )
    return tuple(100 * search.found / spent(search) for search in (heeding, ignoring))


def summary(values: np.ndarray) -> str:
    return f"{values.mean():.3f} ± {values.std(ddof=1) / len(values) ** 0.5:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", type=Path)
    cases = [e.read() for e in Suite.read(parser.parse_args().suites / "overhead").entries()]
    rates = {}
    for name, policy in (("ask_batch(8)", Auto()), ("top 8 by score", TopOfTheMap())):
        searches = (
            run(c, BATCH, budget=BUDGET, policy=policy, seed=n) for n, c in enumerate(cases)
        )
        results = (evaluate(s, c.target) for s, c in zip(searches, cases, strict=True))
        rates[name] = np.array([result.success_rate for result in results])
        print(f"{name:16}{summary(rates[name])}", flush=True)
    print(f"{'difference':16}{summary(np.subtract(*rates.values()))}", flush=True)
    heeding, ignoring = np.transpose([costs(case, n) for n, case in enumerate(cases[::2])])
    print(f"For 100 of cost: heeding it {summary(heeding)}, ignoring it {summary(ignoring)}")
    print(f"{'difference':16}{summary(heeding - ignoring)}")


if __name__ == "__main__":
    main()
