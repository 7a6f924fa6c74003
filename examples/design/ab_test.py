"""How should ten people be split between two groups? Writes ab_test.png."""

import matplotlib.pyplot as plt
import torch
from torch.distributions import Normal

from diffatd import boed


def likelihood(means, in_a):
    """Each person gives their group's mean, with noise."""
    return Normal(torch.where(torch.arange(10) < in_a, means[..., :1], means[..., 1:]), 1.0)


# Little is known of group A's mean, and a fair amount of B's.
model = boed.Model(prior=Normal(0.0, torch.tensor([10, 1.8])), likelihood=likelihood)
designs = torch.arange(11)
lower, upper = boed.bracket(model, designs, methods=("posterior", "marginal"))
exact = boed.eig(model, designs, "closed-form")
print(f"Put {int(exact.value.argmax())} people in A.")

_, axes = plt.subplots(figsize=(5.5, 3.5), layout="constrained")
axes.plot(designs, exact.value, color="0.6", label="closed form")
for shift, gain, marker in ((-0.1, lower, "^"), (0.1, upper, "v")):
    label = f"{gain.method} ({gain.bound} bound)"
    axes.errorbar(designs + shift, gain.value, 2 * gain.stderr, fmt=marker, label=label)
axes.set(xlabel="People in group A, of 10", ylabel="Expected information (nats)")
axes.legend(frameon=False)
plt.savefig("ab_test.png")
