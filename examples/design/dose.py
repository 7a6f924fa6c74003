"""Which dose tells most about a response curve, alone and in a batch of six? Writes dose.png."""

import matplotlib.pyplot as plt
import torch
from torch.distributions import Bernoulli, Normal

from diffatd import boed


def likelihood(theta, dose):
    threshold, slope = theta[..., 0], theta[..., 1].exp()
    return Bernoulli(logits=slope * (dose - threshold))


model = boed.Model(Normal(torch.tensor([0, 0.5]), torch.tensor([1.5, 0.4])), likelihood)
doses = torch.linspace(-5, 5, 41)
gain = boed.eig(model, doses, "exact")
single = boed.optimise_design(model, 3.0, within=(-5, 5), steps=200)
batch = boed.best_design(model, doses[::2], size=6)
print(f"One dose: {single.design:.2f}, for {single.gain.value:.2f} nats.")
print(f"Six: {sorted(batch.design.tolist())}, for {batch.gain.value:.2f} nats.")

after = boed.posterior(model.batched(), batch.design, batch.design > 0.8)
print(f"Had the doses over 0.8 worked, the threshold is {after.mean[0]:.1f} ± {after.std[0]:.1f}.")

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
left.plot(doses, gain.value, label="one dose")
left.plot(single.design, single.gain.value, "o", label="found by gradients")
left.plot(batch.design, torch.zeros(6), "^", label="a batch of six")
left.set(xlabel="Log dose", ylabel="Expected information (nats)")
for weights, label in ((None, "prior"), (after.weights, "after the batch")):
    right.hist(
        after.draws[:, 0], 60, range=(-5, 5), weights=weights, density=True, alpha=0.6, label=label
    )
right.set(xlabel="Threshold", ylabel="Density")
left.legend(frameon=False, loc="upper left", fontsize=8)
right.legend(frameon=False)
plt.savefig("dose.png")
