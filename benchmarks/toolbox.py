"""The design toolbox beside Pyro and batchbald_redux: python benchmarks/toolbox.py [PART ...]

Needs `pip install pyro-ppl batchbald_redux`. Run it on a quiet machine, with OMP_NUM_THREADS=1.
"""

import sys
import time
import warnings

import pyro
import torch
from batchbald_redux.batchbald import get_batchbald_batch
from pyro.contrib.oed import eig as oed
from torch import distributions as ours

from diffatd import boed

SD = torch.tensor([10, 1 / 0.55])
# The A/B test: each of ten people is in one of two groups.
DESIGNS = torch.stack([torch.eye(2)[(torch.arange(10) >= n).long()] for n in range(11)])
TRUTH = (1 + DESIGNS.sum(1) * SD**2).log().sum(1) / 2
FAMILIES = {
    "Normal": lambda kit, mean: kit.Normal(mean, 1.0),
    "Bernoulli": lambda kit, mean: kit.Bernoulli(logits=mean),
    "Binomial": lambda kit, mean: kit.Binomial(20, logits=mean),
    "Poisson": lambda kit, mean: kit.Poisson((mean / 10).exp() * 5),
    "Laplace": lambda kit, mean: kit.Laplace(mean, 1.0),
    "StudentT": lambda kit, mean: kit.StudentT(4.0, mean, 1.0),
}


def models(family):
    def theirs(design):
        with pyro.plate_stack("plates", design.shape[:-2]):
            theta = pyro.sample("theta", pyro.distributions.Normal(0, SD).to_event(1))
            mean = (design @ theta[..., None])[..., 0]
            return pyro.sample("y", family(pyro.distributions, mean).to_event(1))

    return boed.Model(ours.Normal(0, SD), lambda t, x: family(ours, t @ x.T)), theirs


def timed(call, *args, **options):
    start = time.perf_counter()
    return call(*args, **options), time.perf_counter() - start


def row(work, peer, own, note=""):
    print(f"| {work} | {peer:.2f} s | {own:.3f} s | {peer / own:.0f} | {note} |", flush=True)


def nmc():
    for name, family in FAMILIES.items():
        model, theirs = models(family)
        boed.eig(model, DESIGNS[:1], samples=100)
        mine, own = timed(boed.eig, model, DESIGNS, "nmc", samples=10_000, inner=1000)
        # A design at a time, as Pyro holds the whole table.
        runs = [timed(oed.nmc_eig, theirs, x, "y", "theta", N=10_000, M=1000) for x in DESIGNS]
        gap = (torch.stack([value for value, _ in runs]) - mine.value).abs().max()
        row(f"NMC, {name}", sum(seconds for _, seconds in runs), own, f"differ by {gap:.2f}")


def pyro_bound(method, steps, rate):
    """With a Gaussian guide of the family that holds the exact answer."""
    gaussian, count = pyro.distributions.MultivariateNormal, len(DESIGNS)

    def factor(size):
        start = torch.eye(size).repeat(count, 1, 1)
        return pyro.param("factor", start, constraint=ours.constraints.lower_cholesky)

    def posterior(y, design, *labels):
        slopes = pyro.param("slopes", torch.zeros(count, 2, 10))
        pyro.sample("theta", gaussian((slopes @ y["y"][..., None])[..., 0], scale_tril=factor(2)))

    def marginal(design, *labels):
        pyro.sample(
            "y", gaussian(pyro.param("mean", torch.zeros(count, 10)), scale_tril=factor(10))
        )

    pyro.clear_param_store()
    decay = {
        "optimizer": torch.optim.Adam,
        "optim_args": {"lr": rate},
        "gamma": 0.02 ** (1 / steps),
    }
    schedule = pyro.optim.ExponentialLR(decay)

    def optimiser(params):
        schedule(params)
        schedule.step()

    run, guide = (
        (oed.posterior_eig, posterior) if method == "posterior" else (oed.marginal_eig, marginal)
    )
    theirs = models(FAMILIES["Normal"])[1]
    return run(theirs, DESIGNS, "y", "theta", 64, steps, guide, optimiser, final_num_samples=10_000)


def error(value):
    return float((value.detach() - TRUTH).square().mean().sqrt())


def bounds():
    """Each side's quickest setting whose root mean square error is under 0.02, on three seeds."""
    model = models(FAMILIES["Normal"])[0]
    for method, rate in (("posterior", 0.05), ("marginal", 0.5)):
        for samples in (2500, 5000, 10_000, 20_000, 40_000):
            mine = [
                timed(boed.eig, model, DESIGNS, method, samples=samples, seed=s) for s in range(3)
            ]
            if (own_error := sum(error(gain.value) for gain, _ in mine) / 3) < 0.02:
                break
        for steps in (125, 250, 500, 1000, 2000, 4000):
            theirs = [timed(pyro_bound, method, steps, rate) for _ in range(3)]
            if (peer_error := sum(error(value) for value, _ in theirs) / 3) < 0.02:
                break
        note = f"errors {peer_error:.3f} after {steps} steps, and {own_error:.3f} at N = {samples}"
        row(method, *(min(seconds for _, seconds in runs) for runs in (theirs, mine)), note)


def batches():
    probs = (torch.randn(5000, 1, 10) + torch.randn(5000, 20, 10)).mul(2).double().softmax(2)
    for name, size in (("exact", 4), ("sampled", 8)):
        mine, own = timed(boed.batch_bald, probs, size, samples=10_000)
        theirs, peer = timed(get_batchbald_batch, probs.log(), size, 10_000, dtype=torch.double)
        same = sum(a == b for a, b in zip(mine.indices.tolist(), theirs.indices, strict=True))
        row(f"BatchBALD, {name}", peer, own, f"{same} of {size} picks the same")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    print("| Work | Peer | diffatd | Ratio | |\n|---|---|---|---|---|")
    for part in sys.argv[1:] or ("nmc", "bounds", "batches"):
        {"nmc": nmc, "bounds": bounds, "batches": batches}[part]()
