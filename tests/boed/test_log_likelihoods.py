import pytest
import torch
from devices import DEVICE, placed
from torch.distributions import Bernoulli, Binomial, MultivariateNormal, Normal, Poisson

from diffatd.boed.estimators import log_likelihoods
from diffatd.boed.model.distributions import Stack, joined

SPREAD = torch.tensor([[2.0, 0.5, 0], [0.5, 1, 0], [0, 0, 3]], dtype=torch.float64)
FAMILIES = {
    "normal": lambda x: Normal(x, 0.7),
    "spread varies": lambda x: Normal(x, x.exp()),
    "far from 0": lambda x: Normal(1e4 + x, 0.01),
    "correlated": lambda x: MultivariateNormal(x, placed(SPREAD)),
    "bernoulli": lambda x: Bernoulli(logits=3 * x),
    "binomial": lambda x: Binomial(torch.tensor([1, 20, 300], device=DEVICE), logits=x),
    "poisson": lambda x: Poisson(5 * x.exp()),
    "rates of 0": lambda x: Poisson(x.relu()),
    "stack": lambda x: Stack([joined(Normal(x * k, 1.0), 1) for k in (1, 2)]),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_the_product_of_factors_is_torchs_own_log_prob(name):
    torch.manual_seed(0)
    outcome = joined(FAMILIES[name](torch.randn(50, 3, dtype=torch.float64, device=DEVICE)), 1)
    values = outcome.sample()[:40]
    expected = outcome.log_prob(values[:, None])
    left, right = log_likelihoods._factors(outcome, values)
    torch.testing.assert_close((left @ right.T).clamp(min=-500), expected.clamp(min=-500))
    total = log_likelihoods.log_total(outcome, values).double()
    torch.testing.assert_close(total, expected.logsumexp(1), atol=5e-3, rtol=0)
