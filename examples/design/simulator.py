"""On which day should an outbreak be counted? There is no likelihood. Writes simulator.png."""

import matplotlib.pyplot as plt
import torch
from torch.distributions import Binomial, LogNormal

from diffatd import boed


def outbreak(contact, day):
    """The number ill on `day`, among 200 people of whom 5 began it."""
    well, ill = torch.full_like(contact, 195), torch.full_like(contact, 5)
    for _ in range(day):
        caught = Binomial(well, 1 - (-contact * ill / 200).exp()).sample()
        well, ill = well - caught, ill + caught - Binomial(ill, 0.2).sample()
    return ill


model = boed.Model(LogNormal(-0.5, 0.4), simulator=outbreak)
days = [2, 5, 8, 14, 24]
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
gains = [boed.eig(model, days, method, samples=5000) for method in ("abc", "marginal-likelihood")]
for gain in gains:
    left.errorbar(days, gain.value, 2 * gain.stderr, marker="o", label=gain.method)
best = days[gain.value.argmax()]
draws = boed.abc(model, best, 60, tolerance=1)
print(f"Count on day {best}. If 60 are ill, the contact rate is {draws.mean():.2f}.")

for rates, label in ((model.prior.sample([10_000]), "prior"), (draws, f"60 ill on day {best}")):
    right.hist(rates, 50, range=(0, 2), density=True, alpha=0.6, label=label)
left.set(xlabel="Day", ylabel="Expected information (nats)")
right.set(xlabel="Contact rate", ylabel="Density")
left.legend(frameon=False)
right.legend(frameon=False)
plt.savefig("simulator.png")
