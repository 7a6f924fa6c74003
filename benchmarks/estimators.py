"""Each estimator's error at its default settings: python benchmarks/estimators.py [METHOD ...]

A cell is the largest error over a model's designs, in nats, and then what its best design loses.
"""

import runpy
import sys
import time
import warnings
from pathlib import Path

import numpy as np

from diffatd import boed

TESTS = Path(__file__).parents[1] / "tests" / "boed"
MODELS = runpy.run_path(str(TESTS / "conftest.py"))["MODELS"]
REFERENCE = np.load(TESTS / "reference.npz")
METHODS = "nmc pce posterior marginal vnmc ace abc lfire marginal-likelihood".split()  # noqa: SIM905

warnings.simplefilter("ignore", boed.EstimateWarning)
print(f"| Method | {' | '.join(MODELS)} | Seconds a design |\n|{'---|' * (len(MODELS) + 2)}")
for method in sys.argv[1:] or METHODS:
    cells, seconds = [], []
    for name, model in MODELS.items():
        truth, start = REFERENCE[f"{name}_eig"], time.process_time()
        value = boed.eig(model, REFERENCE[f"{name}_designs"], method).value.numpy()
        seconds.append((time.process_time() - start) / len(truth))
        worst = max(value - truth, key=abs)
        cells.append(f"{worst:+.3f}, {truth.max() - truth[value.argmax()]:.3f}")
    print(
        f"| `{method}` | {' | '.join(cells)} | {min(seconds):.2f} to {max(seconds):.2f} |",
        flush=True,
    )
