"""How well both sources are found: python benchmarks/sources.py [random] [POLICY_FILE ...]

The information of a sequence is near its ceiling once one source is pinned down, so it cannot tell.
"""

import sys

import torch

from diffatd import boed

ROLLOUTS, POSTERIORS, NEAR = 2000, 200, 0.3
task = boed.problem("location-finding")
# All of a rollout's readings as one outcome.
together = boed.Model(task.model.prior, lambda theta, x: task.model.likelihood(theta[:, None], x))


def matched(pairs, like):
    """The sources have no names, so put each pair in the order that is nearer to `like`."""
    kept, swapped = ((each - like).square().sum((-2, -1)) for each in (pairs, pairs.flip(-2)))
    return pairs.where((kept <= swapped)[..., None, None], pairs.flip(-2))


def errors(sources, places, readings):
    """Of the posterior mean of each source, the smaller first."""
    after = boed.Experiment(
        together, [places], particles=1000, history=[(places, readings)]
    ).posterior
    mean = after.draws[0]
    for _ in range(5):
        mean = torch.tensordot(after.weights, matched(after.draws, mean), 1)
    return (matched(mean, sources) - sources).norm(dim=1).sort().values


def random(designs, _):
    return task.random(len(designs))


print("| Designs | No reading near one | Better source: median, mean | Worse source |")
for name in sys.argv[1:] or ("random", "location-finding"):
    policy = random if name == "random" else boed.load_design_policy(name)
    runs = boed.rollouts(task.model, policy, task.horizon, ROLLOUTS)
    missed = (torch.cdist(*runs[:2]).amin(2).amax(1) > NEAR).float()
    found = torch.stack([errors(*(each[n] for each in runs)) for n in range(POSTERIORS)])
    cells = [f"{100 * missed.mean():.1f} ± {100 * missed.std() / ROLLOUTS**0.5:.1f}%"]
    cells += [f"{each.median():.3f}, {each.mean():.3f}" for each in found.T]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
