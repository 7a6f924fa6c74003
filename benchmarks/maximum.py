"""The least value found in 100 evaluations: python benchmarks/maximum.py [METHOD ...] [SEED ...]

The function is Hartmann's in six dimensions. Its minimum is -3.322, and another basin's is -3.203.
The method `botorch` needs `pip install botorch`.
"""

import sys
import time
import warnings

import numpy as np
import torch
from torch.quasirandom import SobolEngine

from diffatd import boed

BUDGET, OPENING = 100, 14
DEPTHS = torch.tensor([1, 1.2, 3, 3.2])
SLOPES = torch.tensor(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
CENTRES = 1e-4 * torch.tensor(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann(x):
    return -(DEPTHS * (-(SLOPES * (x[..., None, :] - CENTRES) ** 2).sum(-1)).exp()).sum(-1)


def sobol(count, seed):
    return SobolEngine(6, scramble=True, seed=seed).draw(count, dtype=torch.float64)


def loop(maximiser, batch=1):
    for _ in range(BUDGET // batch):
        points = maximiser.ask(batch)
        maximiser.tell(points, -hartmann(points))
    return -maximiser.best[1]


def botorch(seed):
    """Its default model and analytic log EI, after as many Sobol points as ours.

    The model is fitted at every step, starting from the last fit, to save time.
    """
    from botorch import acquisition, fit_gpytorch_mll, models, optim
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    x, box = sobol(OPENING, seed), torch.tensor([[0.0] * 6, [1.0] * 6], dtype=torch.float64)
    last = {}
    while len(x) < BUDGET:
        model = models.SingleTaskGP(x, y := -hartmann(x)[:, None])
        for name, value in last.items():
            model.get_parameter(name).data.copy_(value)
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        last = dict(model.named_parameters())
        score = acquisition.LogExpectedImprovement(model, y.max())
        x = torch.cat([x, optim.optimize_acqf(score, box, 1, num_restarts=5, raw_samples=512)[0]])
    return float(hartmann(x).min())


METHODS = {
    "sobol": lambda seed: float(hartmann(sobol(BUDGET, seed)).min()),
    "candidates": lambda seed: loop(boed.Maximiser(sobol(4096, seed), seed=seed)),
    "box": lambda seed: loop(boed.Maximiser.over_box(0, [1] * 6, seed=seed)),
    "batches": lambda seed: loop(boed.Maximiser.over_box(0, [1] * 6, seed=seed), batch=5),
    "botorch": botorch,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    seeds = [int(word) for word in sys.argv[1:] if word.isdigit()] or range(10)
    print("| Method | Median | Best | Worst | Runs at -3.2 or lower | Seconds a run |")
    for name in [word for word in sys.argv[1:] if not word.isdigit()] or METHODS:
        start, found = time.process_time(), np.empty(len(seeds))
        for number, seed in enumerate(seeds):
            found[number] = METHODS[name](seed)
            print(f"{name}, seed {seed}: {found[number]:.4f}", file=sys.stderr, flush=True)
        seconds = (time.process_time() - start) / len(seeds)
        cells = " | ".join(f"{each:.3f}" for each in (np.median(found), found.min(), found.max()))
        print(f"| {name} | {cells} | {(found <= -3.2).sum()} | {seconds:.1f} |", flush=True)
