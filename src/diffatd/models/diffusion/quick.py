"""A trained U-Net and its gradient, written out for speed on a CPU.

A guided step is one pass forward and one back. Under autograd, much of that time goes to copying
features. Here they change in place, and constant factors are folded into the convolutions.
Each stage returns its output, and a function that takes a gradient back through it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from diffatd.models.diffusion.process import Denoiser, level
from diffatd.models.diffusion.unet import Block, UNet
from diffatd.nets.kernels import kernel_and_adjoint

Back = Callable[[Tensor], Tensor]
Stage = Callable[[Tensor, Tensor], tuple[Tensor, Back]]
aten = torch.ops.aten
# To move a patch's row of float32 pixels as one value.
ROW_TYPES = {2: torch.int64, 4: torch.complex128}


class QuickDenoiser(Denoiser):
    """The same function as `UNetDenoiser(net)`; with `int8`, to about 0.01."""

    def __init__(self, net: UNet, int8: bool) -> None:
        self.net = net
        self.enter, self.enter_back = kernel_and_adjoint(net.enter.weight, int8)
        self.leave, self.leave_back = kernel_and_adjoint(net.leave.weight, int8)
        self.down, self.up = (
            [[_Block(cast(Block, block), int8) for block in stage.children()] for stage in side]
            for side in (net.down, net.up)
        )

    def __call__(self, noisy: Tensor, t: float) -> Tensor:
        height, width = noisy.shape[2:]
        padding = 0, -width % self.net.stride, 0, -height % self.net.stride
        if any(padding):
            return self(F.pad(noisy, padding), t)[..., :height, :width]
        return _Differentiable.apply(noisy, lambda x: self._denoise(x, t))

    def _denoise(self, noisy: Tensor, t: float) -> tuple[Tensor, Back]:
        (skip, gain), net = self.net.factors(*level(t)), self.net
        x = self.enter(_fold(noisy, net.patch), bias=net.enter.bias)
        x, inner = self._level(0, x, net.embed(noisy.new_full((1,), t)))
        x = self.leave(x, -gain, -gain * cast(Tensor, net.leave.bias))

        def back(slope: Tensor) -> Tensor:
            pull = self.enter_back(inner(self.leave_back(_fold(slope, net.patch), -gain)))
            return _unfold(pull, net.patch).add_(slope, alpha=skip)

        return _unfold(x, net.patch).add_(noisy, alpha=skip), back

    def _level(self, depth: int, x: Tensor, time: Tensor) -> tuple[Tensor, Back]:
        """Down this level, through all the coarser ones, and up again."""
        coarser = [partial(self._coarser, depth)] if depth + 1 < len(self.down) else []
        stages: list[Stage] = [*self.down[depth], *coarser, *self.up[depth]]
        backs = []
        for stage in stages:
            x, stage_back = stage(x, time)
            backs.append(stage_back)

        def back(slope: Tensor) -> Tensor:
            while backs:  # Each frees its features as it goes.
                slope = backs.pop()(slope)
            return slope

        return x, back

    def _coarser(self, depth: int, x: Tensor, time: Tensor) -> tuple[Tensor, Back]:
        shrink, grow = (cast(nn.Conv2d, convs[depth]) for convs in (self.net.shrink, self.net.grow))
        coarse, inner = self._level(depth + 1, shrink(x), time)
        mix = grow.weight.flatten(1)
        _quads(x).add_(F.linear(coarse.permute(0, 2, 3, 1), mix, grow.bias)[:, :, None, :, None])

        def back(slope: Tensor) -> Tensor:
            sums = F.avg_pool2d(slope, 2, divisor_override=1).permute(0, 2, 3, 1)
            below = inner((sums @ mix).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            spread = below @ shrink.weight.permute(0, 2, 3, 1).flatten(1)
            _quads(slope).add_(spread.unflatten(3, (2, 2, -1)).transpose(2, 3))
            return slope

        return x, back


class _Block:
    def __init__(self, block: Block, int8: bool) -> None:
        self.block = block
        self.first, self.first_back = kernel_and_adjoint(block.first.weight, int8)
        self.second, self.second_back = kernel_and_adjoint(block.second.weight, int8)

    def __call__(self, x: Tensor, time: Tensor) -> tuple[Tensor, Back]:
        block, norm = self.block, self.block.norm
        scale, shift = block.time(time).view(2, -1)
        gain, sizes = 1 + scale, (*x.shape[:2], x.shape[2] * x.shape[3], norm.num_groups)
        normed, *moments = aten.native_group_norm(x, norm.weight, norm.bias, *sizes, norm.eps)
        hidden = self.first(normed, gain, shift.addcmul(cast(Tensor, block.first.bias), gain))
        active = aten.silu.out(hidden, out=normed)

        def back(slope: Tensor) -> Tensor:
            inner = self.second_back(slope, gain, keep=True)
            inner = self.first_back(aten.silu_backward.grad_input(inner, hidden, grad_input=inner))
            inner, _, _ = aten.native_group_norm_backward.default(
                inner, x, *moments, norm.weight, *sizes, [True, False, False]
            )
            return inner.add_(slope)

        return self.second(active, bias=block.second.bias).add_(x), back


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, run: Callable[[Tensor], tuple[Tensor, Back]]) -> Tensor:
        result, ctx.back = run(x)
        return result

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, None]:
        return vars(ctx).pop("back")(slope), None  # It can be run only once.


def _quads(x: Tensor) -> Tensor:
    """A view of channels-last features as (batch, rows, 2, cols, 2, channels)."""
    return x.permute(0, 2, 3, 1).unflatten(2, (-1, 2)).unflatten(1, (-1, 2))


def _fold(scenes: Tensor, patch: int) -> Tensor:
    """`F.pixel_unshuffle`, as a channels-last copy."""
    count, channels, height, width = scenes.shape
    rows = scenes.contiguous().view(count, channels, height // patch, patch, width // patch, patch)
    return _permuted(rows, 0, 2, 4, 1, 3).flatten(3).permute(0, 3, 1, 2)


def _unfold(x: Tensor, patch: int) -> Tensor:
    """The inverse of `_fold`."""
    rows = x.permute(0, 2, 3, 1).contiguous().unflatten(3, (-1, patch, patch))
    return _permuted(rows, 0, 3, 1, 4, 2).flatten(4).flatten(2, 3)


def _permuted(rows: Tensor, *order: int) -> Tensor:
    """A copy with all but the last axis in this order."""
    moved = rows.view(ROW_TYPES.get(rows.shape[-1], rows.dtype)).permute(*order, -1)
    return moved.clone(memory_format=torch.contiguous_format).view(rows.dtype)
