"""What a user who knows each place's features might write in ten lines. None is tuned.

Each takes features (places, k), positions (places, axes) or None, the hidden outcomes, a budget and
a generator, and returns the places that it measured. `first` are measured whatever it thinks.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import PoissonRegressor


def places_of(method, world, seed, ranked=True):
    """Features become ranks, and counts their square roots, where that helps the baselines."""
    valid = np.flatnonzero(~np.isnan(world.truth))
    outcomes, positions = world.truth.flat[valid], world.positions
    if world.truth.ndim == 2:
        positions = np.column_stack(np.unravel_index(valid, world.truth.shape)) * 1.0
    elif positions is not None:  # In the side of the square that each site stands for.
        positions = positions / (np.ptp(positions, axis=0).prod() / len(valid)) ** 0.5
    features = positions
    if world.layers is not None:
        features = world.layers.reshape(world.truth.size, -1)[valid]
    if ranked and features.dtype != np.uint8:
        features = np.where(np.isnan(features), np.nanmedian(features, axis=0), features)
        labels = [features[:, [n]] == np.unique(features[:, n]) for n in world.categorical]
        features = np.hstack([rankdata(np.delete(features, world.categorical, 1), axis=0), *labels])
    if world.outcomes == "count" and method is processes:
        outcomes = np.sqrt(outcomes)
    rng = np.random.default_rng(seed)
    return valid[method(features, positions, outcomes, world.budget, rng, world.first, world.batch)]


def chance(features, positions, outcomes, budget, rng, first=(), batch=None):
    return rng.choice(len(outcomes), budget, replace=False)


def flood_fill(features, positions, outcomes, budget, rng, first=(), batch=None):
    """The eight nearest to each result above the mean so far, the best first; else the farthest."""
    x = (standard(features) if positions is None else positions).astype(np.float32)
    squares, gaps, seen = np.square(x).sum(1), np.full(len(x), np.inf), []
    beside, score = np.full(len(x), -np.inf), rng.random(len(x))
    for _ in range(budget):
        score[seen] = -np.inf
        seen.append(place := int(score.argmax()))
        gaps = np.minimum(gaps, apart := squares + squares[place] - 2 * (x @ x[place]))
        near = np.argpartition(apart, 9)[:9]
        beside[near], beside[seen] = np.maximum(beside[near], outcomes[place]), -np.inf
        warm = len(seen) >= 10 and beside.max() > outcomes[seen].mean()
        score = (1.0 * (beside == beside.max()) if warm else gaps) + 1e-6 * rng.random(len(x))
    return seen


def greedy(model, table, outcomes, budget, rng, first, batch):
    """Ten random places, and then the best by a model that is refitted every few."""
    seen = list(dict.fromkeys([*first, *rng.choice(len(table), 10, replace=False)]))
    seen = seen[: max(len(first), 10)]
    while len(seen) < budget:
        score = 1e-9 * rng.random(len(table))
        if np.ptp(outcomes[seen]):
            score += model.fit(table[seen], outcomes[seen]).predict(table)
        score[seen] = -np.inf
        step = batch or int(np.clip(budget // 20, 5, 20))
        seen += list(np.argsort(-score)[: min(step, budget - len(seen))])
    return seen


def forest(features, positions, outcomes, budget, rng, first=(), batch=None):
    table = features if positions is None else np.hstack([features, positions])
    trees = RandomForestRegressor(30, max_features=0.5, random_state=int(rng.integers(2**31)))
    return greedy(trees, table, outcomes, budget, rng, first, batch)


def regression(features, positions, outcomes, budget, rng, first=(), batch=None):
    model = PoissonRegressor(alpha=0.01)
    return greedy(model, standard(features), outcomes, budget, rng, first, batch)


def standard(table):
    return (table - table.mean(0)) / (table.std(0) + 1e-12)


def matern(distance):
    return (1 + 3**0.5 * distance) * np.exp(-(3**0.5) * distance)


def processes(features, positions, outcomes, budget, rng, first=(), batch=None):
    """Twelve exact Gaussian processes, weighed by their marginal likelihood.

    The score is the mean plus half a deviation, which fades over the last third of the budget.
    """
    x = (standard(features) / features.shape[1] ** 0.5).astype(np.float32)
    squares = np.square(x).sum(1)
    reaches = (None,) if positions is None else (None, 2, 6)
    grid = [(a, b, noise) for a in (1, 3) for b in reaches for noise in (0.05, 0.5)]
    factors = np.zeros((len(grid), budget, len(x)), np.float32)
    variances = np.full((len(grid), len(x)), 2.0)
    # The data are centred anew at each step, so the outcomes and a constant are both whitened.
    white, means = np.zeros((len(grid), budget, 2)), np.zeros((len(grid), 2, len(x)))
    log_dets, seen, score = np.zeros(len(grid)), [], rng.random(len(x))
    for n in range(budget):
        score[seen] = -np.inf
        seen.append(place := first[n] if n < len(first) else int(score.argmax()))
        apart = np.sqrt((squares + squares[place] - 2 * (x @ x[place])).clip(0))
        away = None if positions is None else cdist(positions[[place]], positions)[0]
        alike = {a: matern(apart / a) for a in (1, 3)}
        near = {b: matern(away / b) for b in reaches[1:]}
        for k, (a, b, noise) in enumerate(grid):
            row = 1 + (alike[a] if b is None else (alike[a] + near[b] + alike[a] * near[b]) / 3)
            spread = (variances[k, place] + noise) ** 0.5
            factors[k, n] = row = (row - factors[k, :n, place] @ factors[k, :n]) / spread
            white[k, n] = (np.array([outcomes[place], 1]) - means[k, :, place]) / spread
            means[k] += white[k, n, :, None] * row
            variances[k] -= row**2
            log_dets[k] += np.log(spread)
        if batch and (n + 1) % batch:
            continue
        centre = np.array([1, -outcomes[seen].mean()])
        scales = (np.square(white @ centre).sum(1) + (outcomes[seen].var() or 1)) / (n + 2)
        evidence = -log_dets - (n + 1) / 2 * np.log(scales)
        chances = np.exp(evidence - np.logaddexp.reduce(evidence))
        sd = np.sqrt(chances @ (scales[:, None] * variances.clip(0)))
        fade = min(1, 3 * (budget - n - 1) / budget)
        score = chances @ (centre @ means) + 0.5 * fade * sd + 1e-9 * rng.random(len(x))
    return seen


def tanimoto(bits, positions, outcomes, budget, rng, first, batch):
    """For fingerprints: one Gaussian process with Tanimoto's kernel, and the best by its mean."""
    bits, seen = bits.astype(np.float32), list(first)
    while len(seen) < budget:
        shared = bits @ bits[seen].T
        alike = shared / (bits.sum(1)[:, None] + bits[seen].sum(1) - shared)
        centred = outcomes[seen] - outcomes[seen].mean()
        score = alike @ np.linalg.solve(alike[seen] + 0.1 * np.eye(len(seen)), centred)
        score[seen] = -np.inf
        seen += list(np.argsort(-score)[:batch])
    return seen
