"""Success rate and CPU time of policies on the suites, on paired scenes and seeds.

OMP_NUM_THREADS=1 python benchmarks/success.py DATA --suite cells --policy diffatd --prior gaussian
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import suites

import diffatd
from diffatd.bench.episode import judge, simulate
from diffatd.policies.names import POLICIES


def find_prior(name: str | None, data: Path, suite: str, store: Path) -> diffatd.Prior | None:
    """A kind is fitted to the suite's training images, and kept. Anything else is loaded."""
    if name not in ("auto", "gaussian", "unet"):
        return diffatd.load_prior(name) if name else None
    path = store / f"{suite}-{name}.prior"
    if not path.exists():
        diffatd.fit_prior(suites.training_images(data, suite), kind=name, minutes=5).save(path)
    return diffatd.load_prior(path)


def success_rate(case: dict, hint: str | None = None, **settings) -> float:
    settings["hint"] = case["hints"][hint] if hint else None
    search = diffatd.Search(shape=case["scene"].shape, cell=case["cell"], **settings)
    for _ in simulate(search, case["scene"], case["target"]):
        pass
    return judge(search, case["target"]).success_rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--suite", nargs="+", default=list(suites.BUDGETS))
    parser.add_argument("--split", default="dev")
    parser.add_argument("--policy", nargs="+", default=["auto"], help='NAME or NAME={"option": 1}')
    parser.add_argument("--prior", help="a kind to fit, a bundled name or a file")
    parser.add_argument("--hint", choices=["smooth", "raw"], help="for the species suite")
    parser.add_argument("--store", type=Path, default=Path("out/priors"))
    parser.add_argument("--budget", nargs="+", type=int)
    parser.add_argument("--scenes", type=int, help="use only this many, evenly spaced")
    args = parser.parse_args()

    for suite in args.suite:
        cases = suites.scenes(args.data, suite, args.split)
        count = min(args.scenes or len(cases), len(cases))
        chosen = [index * len(cases) // count for index in range(count)]
        prior = find_prior(args.prior, args.data, suite, args.store)
        for budget in args.budget or suites.BUDGETS[suite]:
            first = None
            for text in args.policy:
                name, _, options = text.partition("=")
                policy = POLICIES[name](**json.loads(options or "{}"))
                settings = {"budget": budget, "prior": prior, "policy": policy, "hint": args.hint}
                start = time.process_time()
                rates = np.array([success_rate(cases[i], seed=i, **settings) for i in chosen])
                seconds = (time.process_time() - start) / count
                line = f"{suite:9}{budget:5} n={count:<4}{summary(rates)} {seconds:6.2f} s  {text}"
                if first is None:
                    first = rates
                else:
                    line += f"  (minus the first: {summary(rates - first)})"
                print(line, flush=True)


def summary(values: np.ndarray) -> str:
    return f"{values.mean():.3f} ± {values.std() / max(len(values) - 1, 1) ** 0.5:.3f}"


if __name__ == "__main__":
    main()
