"""Convolutions with fixed weights, in 8-bit integers where the processor has instructions for them.

Those run up to three times as fast as float32, and are right to about one part in 100. Weights have
a scale for each output channel. The input has one scale, which is taken anew at each call.
"""

from typing import Any

import torch
from torch import Tensor, nn

from diffatd.nets.networks import Net

THIN = 16  # With fewer channels on either side, rounding the input costs more than it saves.
TOP = 127  # The largest weight.
ROUNDER = 2.0**23  # A float32 of this size holds a whole number in its last bits.
GEOMETRY = [1, 1], [1, 1], [1, 1], 1  # Stride, padding, dilation and groups.


def has_vnni() -> bool:
    """Without it they gain little, and sums of products may saturate at 16 bits."""
    found: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(found.get("avx512_vnni") or found.get("avx_vnni"))


def has_operators() -> bool:
    """They are private to PyTorch, so any release may drop or change them."""
    weight, x = torch.ones(THIN, THIN, 3, 3), torch.ones(1, THIN, 3, 3)
    try:
        return torch.allclose(Kernel(weight / 2)(-x), torch.conv2d(-x, weight / 2, padding=1), 0.02)
    except (AttributeError, RuntimeError, TypeError):
        return False


def in_8_bits(net: Net) -> Net:
    """Changes the 3x3 convolutions of a frozen network on the CPU, if this PyTorch can run them."""
    for parent in list(net.modules()) if has_operators() else ():
        for name, conv in parent.named_children():
            if isinstance(conv, nn.Conv2d) and _suits(conv):
                setattr(parent, name, Conv(conv))
    return net


class Conv(nn.Module):
    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.kernel = Kernel(conv.weight, conv.bias)
        self.adjoint = Kernel(conv.weight.transpose(0, 1).flip(2, 3))

    def forward(self, x: Tensor) -> Tensor:
        return _Linear.apply(x, self.kernel, self.adjoint)


class Kernel:
    """A 3x3 convolution that keeps its input's size."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.scales, self.bias = weight.abs().amax((1, 2, 3)).clamp(min=1e-12) / TOP, bias
        self.levels = (weight / self.scales.view(-1, 1, 1, 1)).round().to(torch.int8).contiguous()
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.packed: dict[torch.Size, Tensor] = {}  # The best layout depends on the input's shape.

    def __call__(self, x: Tensor) -> Tensor:
        if x.shape not in self.packed:
            self.packed[x.shape] = torch.ops.onednn.qconv_prepack(
                self.levels, self.scales, 1.0, 128, *GEOMETRY, x.shape
            )
        given = _quantise(x.contiguous(memory_format=torch.channels_last))
        weights = self.packed[x.shape], self.scales, self.zeros, self.bias
        return torch.ops.onednn.qconv2d_pointwise.default(
            *given, *weights, *GEOMETRY, 1.0, 0, torch.float32, "none", [], ""
        )


class _Linear(torch.autograd.Function):
    """A linear map, whose gradient goes back through its adjoint."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, kernel: Kernel, adjoint: Kernel) -> Tensor:
        ctx.adjoint = adjoint
        return kernel(x)

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, None, None]:
        return ctx.adjoint(slope), None, None


def _suits(conv: nn.Conv2d) -> bool:
    geometry = *map(list, (conv.stride, conv.padding, conv.dilation)), conv.groups
    plain = conv.kernel_size == (3, 3) and geometry == GEOMETRY and conv.padding_mode == "zeros"
    return plain and min(conv.in_channels, conv.out_channels) >= THIN


def _quantise(x: Tensor) -> tuple[Tensor, float, int]:
    """uint8 `levels`, a `scale` and a `zero`, so that `x` is near `(levels - zero) scale`."""
    ends = torch.aminmax(x.permute(0, 2, 3, 1))  # In memory's order, or it would be copied.
    low, high = min(ends.min.item(), 0), max(ends.max.item(), 1e-30)
    scale = (high - low) / 254  # One level is spare, as `zero` is rounded up.
    zero = int(1 - low / scale) if scale < torch.inf else 0  # NaN passes through the scale.
    shifted = torch.add(torch.tensor(ROUNDER + zero), x, alpha=1 / scale)
    return shifted.view(torch.int32).to(torch.uint8), scale, zero
