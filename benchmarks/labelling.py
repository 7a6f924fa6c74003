"""Labels needed to reach 90% on MNIST: python benchmarks/labelling.py MNIST.npz [SEED ...]

As in Kirsch et al. (2019): 20 starting labels, batches of 10, 100 dropout draws. The pool is the
first 5,000 training digits, and accuracy is on the first 2,000 test digits.
"""

import sys

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from diffatd import boed


class Digits(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(
            *(nn.Conv2d(1, 16, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(16, 32, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()),
        ).to(memory_format=torch.channels_last)
        self.head = nn.Sequential(
            nn.Dropout(), nn.Linear(512, 128), nn.ReLU(), nn.Dropout(), nn.Linear(128, 10)
        )
        self.seen = None, None

    def forward(self, images):
        if images is not self.seen[0]:  # The body has no dropout, so the draws share its pass.
            self.seen = images, self.body(images)
        return self.head(self.seen[1])


def fit(images, labels):
    net = Digits()
    optimiser = torch.optim.Adam(net.parameters(), 2e-3, fused=True)
    for _ in range(400):
        batch = torch.randint(len(labels), (48,))
        optimiser.zero_grad()
        F.cross_entropy(net(images[batch]), labels[batch]).backward()
        optimiser.step()
    return net


def labels_needed(data, rule, seed):
    pool, truth, tests, answers = data
    order = torch.randperm(len(truth), generator=torch.Generator().manual_seed(seed))
    asked = torch.cat([order[truth[order] == digit][:2] for digit in range(10)])
    labeller = boed.Labeller(pool, fit, rule=rule, draws=100, seed=seed)
    while True:
        labeller.tell(asked, truth[asked])
        guesses = boed.class_probabilities(labeller.classifier, tests)[:, 0].argmax(1)
        accuracy = float((guesses == answers).float().mean())
        print(rule, seed, len(labeller.labels), f"{accuracy:.3f}", file=sys.stderr, flush=True)
        if accuracy >= 0.9:
            return len(labeller.labels)
        asked = labeller.ask(10)


if __name__ == "__main__":
    mnist, data = np.load(sys.argv[1]), []
    for part, count in (("train", 5000), ("test", 2000)):
        data.append(torch.tensor(mnist[f"{part}_images"][:count, None]) / 255)
        data.append(torch.tensor(mnist[f"{part}_labels"][:count]).long())
    for rule in ("batch-bald", "bald", "random"):
        counts = [labels_needed(data, rule, int(seed)) for seed in sys.argv[2:] or range(3)]
        print(f"{rule}: median {np.median(counts):.0f} of {counts}", flush=True)
