"""Devices, seeds and weights for torch modules, with no global random state."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import numpy as np
import torch
from torch import nn

from diffatd.base.errors import InputError
from diffatd.base.packing import Arrays, unnest

Net = TypeVar("Net", bound=nn.Module)


def generator(*key: int) -> torch.Generator:
    """An independent stream for each key, such as a seed and a step number."""
    return torch.Generator().manual_seed(int(np.random.SeedSequence(key).generate_state(1)[0]))


def find_device(name: str) -> torch.device:
    """`cpu`, `cuda`, `cuda:N`, `mps`, or `auto` for the best one here."""
    here = ["cpu", *["mps"] * torch.backends.mps.is_available()]
    if torch.cuda.is_available():
        here += [*(f"cuda:{n}" for n in range(torch.cuda.device_count())), "cuda"]
    if name != "auto" and name not in here:
        raise InputError(f"There is no device {name!r} here; choose auto, {', '.join(here)}.")
    return torch.device(here[-1] if name == "auto" else name)


def mixed_precision(device: torch.device) -> AbstractContextManager[Any]:
    """bfloat16 on a GPU that has it. float16 would need its gradients scaled, so it is not used."""
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.autocast("cuda", torch.bfloat16)
    return nullcontext()


def new_network(build: Callable[[], Net], rng: torch.Generator) -> Net:
    """Build a module with torch's default initial weights, drawn from `rng`."""
    with torch.device("meta"):
        net = build()
    weights = {}
    for name, parameter in net.named_parameters():
        layer = net.get_submodule(name.rpartition(".")[0])
        value = torch.empty(parameter.shape)
        if isinstance(layer, nn.Conv2d | nn.Linear):
            bound = 1 / math.sqrt(math.prod(layer.weight.shape[1:]))
            weights[name] = value.uniform_(-bound, bound, generator=rng)
        else:
            weights[name] = value.fill_(name.endswith("weight"))
    net.load_state_dict(weights, assign=True)
    return net


def load_network(build: Callable[[], Net], weights: Arrays, device: torch.device) -> Net:
    """A module for inference: channels-last, and with no gradient to its weights."""
    with torch.device("meta"):
        net = build()
    net.load_state_dict(tensors(weights), assign=True)
    return place(net, device).requires_grad_(False).eval()


def place(net: Net, device: torch.device) -> Net:
    return net.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def weights_of(net: nn.Module, dtype: type = np.float32) -> Arrays:
    return {name: value.cpu().numpy().astype(dtype) for name, value in net.state_dict().items()}


def tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array, dtype=torch.float32) for name, array in arrays.items()}


def moments_of(optimiser: torch.optim.Optimizer) -> Arrays:
    states = optimiser.state_dict()["state"].items()
    return {
        f"{n}/{key}": value.cpu().numpy() for n, state in states for key, value in state.items()
    }


def load_moments(optimiser: torch.optim.Optimizer, arrays: Arrays) -> None:
    saved = optimiser.state_dict()
    states = {n: tensors(unnest(str(n), arrays)) for n in saved["param_groups"][0]["params"]}
    optimiser.load_state_dict(saved | {"state": {n: state for n, state in states.items() if state}})
