"""Labels needed to reach 90% on MNIST: python benchmarks/labelling.py MNIST.npz RESULTS.csv

As in Kirsch et al. (2019): 20 starting labels, batches of 10, and 100 dropout draws. Each round is
added to RESULTS.csv as it ends, so a run resumes. `--smallest` in place of both runs one short
round of each rule on noise.
"""

import csv
import sys
import tempfile
from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from digit_classifier import EPOCHS, STEPS, dropout_masks, fit

from diffatd import boed

RULES = "batch-bald", "bald", "random"
COLUMNS = "rule", "seed", "labels", "accuracy", "first_2000", "added"
GOAL, COMPARED = 0.9, 100  # Every run also gives its accuracy at this many labels.


@dataclass(frozen=True)
class Sizes:
    pool: int = 10_000
    scored: int = 1500  # The least certain of the pool, with dropout off.
    validation: int = 1024
    epochs: int = EPOCHS
    steps: int = STEPS


def split(mnist, part):
    images = (torch.tensor(mnist[f"{part}_images"][:, None]) / 255 - 0.1307) / 0.3081
    return images, torch.tensor(mnist[f"{part}_labels"]).long()


@torch.no_grad()
def predicted(net, images):
    """With dropout off."""
    return torch.cat([net(some) for some in images.split(64)]).softmax(1)


def choose(rule, net, images, free, sizes):
    doubt = boed.predictive_entropy(predicted(net, images[free])[:, None])
    free = free[doubt.topk(sizes.scored).indices]
    probs = net.probabilities(images[free], dropout_masks(100))
    if rule == "bald":
        return free[boed.bald(probs).topk(10).indices]
    return free[boed.batch_bald(probs, 10).indices]


def rounds(train, test, rule, seed, done, sizes):
    """A row for each round after those `done`. All rules share a seed's start and pool."""
    images, labels = train
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(seed))
    held, pool = order[: sizes.validation], order[sizes.validation :][: sizes.pool]
    known = torch.cat([pool[labels[pool] == digit][:2] for digit in range(10)]).tolist()
    if rule == "random":  # Its picks need no network, so it is tested only now and then.
        known += [item for item in pool.tolist() if item not in known][: COMPARED - len(known)]
    known += [int(item) for row in done for item in row["added"].split()]
    while True:
        torch.manual_seed(1000 * seed + len(known))
        free = pool[~torch.isin(pool, torch.tensor(known))]
        validation = images[held], labels[held]
        net = fit(images[known], labels[known], validation, sizes.epochs, sizes.steps)
        right = (predicted(net, test[0]).argmax(1) == test[1]).float()
        added = free[:50] if rule == "random" else choose(rule, net, images, free, sizes)
        figures = (f"{each.mean():.4f}" for each in (right, right[:2000]))
        row = rule, seed, len(known), *figures, " ".join(map(str, added.tolist()))
        yield dict(zip(COLUMNS, row, strict=True))
        known += added.tolist()


def run(mnist, path, rules, seeds, most, sizes):
    train, test = split(mnist, "train"), split(mnist, "test")
    if not path.exists():
        path.write_text(",".join(COLUMNS) + "\n")
    for rule in rules:
        for seed in range(seeds):
            rows = csv.DictReader(path.read_text().splitlines())
            done = [row for row in rows if (row["rule"], row["seed"]) == (rule, str(seed))]
            further = rounds(train, test, rule, seed, list(done), sizes)
            while not finished(done, most):
                done.append(row := next(further))
                with path.open("a", newline="") as file:
                    csv.DictWriter(file, COLUMNS, lineterminator="\n").writerow(row)
                print(*list(row.values())[:4], flush=True)


def finished(rows, most):
    labels = int(rows[-1]["labels"]) if rows else 0
    return labels >= most or (
        labels >= COMPARED and any(float(r["accuracy"]) >= GOAL for r in rows)
    )


def smallest():
    images = np.random.default_rng(0).integers(256, size=(120, 28, 28), dtype=np.uint8)
    parts = {"images": images, "labels": np.arange(120) % 10}
    mnist = {f"{part}_{name}": parts[name] for part in ("train", "test") for name in parts}
    with tempfile.TemporaryDirectory() as folder:
        run(mnist, Path(folder, "results.csv"), RULES, 1, 20, Sizes(110, 20, 10, 1, 1))


if __name__ == "__main__":
    torch.set_flush_denormal(True)  # Adam's moments for dropped weights would slow it badly.
    if sys.argv[1:] == ["--smallest"]:
        sys.exit(smallest())
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("mnist", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--rule", action="append", choices=RULES)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--most", type=int, default=400, help="stop at this many labels")
    given = parser.parse_args()
    settings = given.rule or RULES, given.seeds, given.most, Sizes()
    run(np.load(given.mnist), given.results, *settings)
