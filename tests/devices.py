"""Puts a test's work on a GPU where there is one.

torch's default device stays the CPU, or a tensor that the product leaves there would go unnoticed.
"""

import copy

import torch
from torch.distributions import Distribution, Transform

from diffatd import boed

# Not `mps`, which lacks the float64 of the closed forms.
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def placed(value):
    """A tensor, a distribution, a `boed.Model` or a list of them, on DEVICE."""
    if isinstance(value, boed.Model):
        settings = {"simulator": value.simulator, "interest": value.interest}
        return device_model(value.prior, value.likelihood, **settings)
    if isinstance(value, list):
        return [placed(each) for each in value]
    if isinstance(value, Distribution | Transform):
        value = copy.copy(value)
        vars(value).update({name: placed(part) for name, part in vars(value).items()})
    return value.to(DEVICE) if isinstance(value, torch.Tensor) else value


def device_model(prior, *args, **settings):
    """A `boed.Model` that works on DEVICE, as its prior is there."""
    return boed.Model(placed(prior), *args, **settings)
