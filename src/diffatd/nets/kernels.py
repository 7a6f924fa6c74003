"""Convolutions with fixed weights, in 8-bit integers where the processor has instructions for them.

Those run up to three times as fast as float32, and are right to about one part in 100. Weights have
a scale for each output channel. The input has one scale, which is taken anew at each call.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

THIN = 16  # With fewer channels on either side, rounding the input costs more than it saves.
ROUNDER = 2.0**23  # A float32 of this size holds a whole number in its last bits.


def has_int8() -> bool:
    """Without VNNI, sums of products would saturate at 16 bits."""
    found: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    vnni = found.get("avx512_vnni") or found.get("avx_vnni")
    return bool(vnni) and torch.backends.mkldnn.is_available()


class Kernel:
    """A convolution that keeps its input's size. Tensors are channels-last, and on the CPU."""

    def __init__(self, weight: Tensor) -> None:
        self.weight = weight.contiguous(memory_format=torch.channels_last)
        self.padding = [side // 2 for side in weight.shape[2:]]

    def __call__(
        self, x: Tensor, gain: Tensor | float = 1.0, bias: Tensor | None = None, keep: bool = False
    ) -> Tensor:
        """`conv(x) * gain + bias`, by output channel. Without `keep`, it may overwrite `x`."""
        weight = self.weight * torch.as_tensor(gain).view(-1, 1, 1, 1)
        result = F.conv2d(x, weight, bias, padding=self.padding)
        # From one input channel, torch may give either layout.
        return result.contiguous(memory_format=torch.channels_last)


class Int8Kernel(Kernel):
    def __init__(self, weight: Tensor) -> None:
        super().__init__(weight)
        self.scales = weight.abs().amax((1, 2, 3)).clamp(min=1e-12) / 127
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.packed: dict[torch.Size, Tensor] = {}  # The best layout depends on the input's shape.

    def __call__(
        self, x: Tensor, gain: Tensor | float = 1.0, bias: Tensor | None = None, keep: bool = False
    ) -> Tensor:
        geometry = [1, 1], self.padding, [1, 1], 1  # Stride, padding, dilation and groups.
        if x.shape not in self.packed:
            whole = (self.weight / self.scales.view(-1, 1, 1, 1)).round().to(torch.int8)
            self.packed[x.shape] = torch.ops.onednn.qconv_prepack(
                whole.contiguous(), self.scales, 1.0, 128, *geometry, x.shape
            )
        weights = self.packed[x.shape], self.scales * gain, self.zeros, bias
        return torch.ops.onednn.qconv2d_pointwise.default(
            *_quantise(x, keep), *weights, *geometry, 1.0, 0, torch.float32, "none", [], ""
        )


def kernel_and_adjoint(weight: Tensor, int8: bool) -> tuple[Kernel, Kernel]:
    """The second takes a gradient from the output of the first to its input."""
    kind = Int8Kernel if int8 and min(weight.shape[:2]) >= THIN else Kernel
    return kind(weight), kind(weight.transpose(0, 1).flip(2, 3))


def _quantise(x: Tensor, keep: bool) -> tuple[Tensor, float, int]:
    """uint8 `levels`, a `scale` and a `zero`, so that `x` is near `(levels - zero) scale`."""
    ends = torch.aminmax(x.permute(0, 2, 3, 1))  # In memory's order, or it would be copied.
    low, high = min(ends.min.item(), 0), max(ends.max.item(), 1e-30)
    scale = (high - low) / 254  # One level is spare, as `zero` is rounded up.
    zero = int(1 - low / scale) if scale < torch.inf else 0  # NaN passes through the scale.
    shifted = torch.add(torch.tensor(ROUNDER + zero), x, alpha=1 / scale, out=None if keep else x)
    return shifted.view(torch.int32).to(torch.uint8), scale, zero
