import pytest
import torch

import diffatd
from diffatd.models.diffusion.denoisers import denoiser_of
from diffatd.models.diffusion.process import level
from diffatd.models.diffusion.quick import QuickDenoiser
from diffatd.models.diffusion.unet import UNet, UNetDenoiser
from diffatd.nets.kernels import has_int8, kernel_and_adjoint
from diffatd.nets.networks import generator, load_network, new_network, weights_of
from diffatd.samples import digits

CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif(not has_int8(), reason="this processor has no VNNI")


def with_gradient(denoiser, noisy, t, slope):
    noisy = noisy.clone().requires_grad_()
    given = noisy.detach().clone(), slope.clone()
    clean = denoiser(noisy, t)
    (pull,) = torch.autograd.grad(clean, noisy, slope)
    torch.testing.assert_close((noisy.detach(), slope), given, atol=0, rtol=0)
    return clean.detach(), pull


def error(found, expected):
    return ((found - expected).norm() / expected.norm()).item()


@pytest.mark.parametrize("int8", [False, pytest.param(True, marks=needs_int8)])
@pytest.mark.parametrize(
    ("channels", "widths", "blocks", "patch", "texture", "size"),
    [
        (3, (16, 24, 32), 1, 4, 0.1, (32, 48)),
        (1, (16, 32), 2, 1, 1, (6, 4)),
        (2, (8, 16, 16), 1, 2, 1, (13, 5)),
        (1, (16,), 1, 3, 0.5, (9, 9)),
    ],
)
def test_the_pass_and_gradient_are_autograds(int8, channels, widths, blocks, patch, texture, size):
    def build():
        return UNet(channels, widths, blocks, 8, patch, texture)

    rng = generator(0)
    weights = weights_of(new_network(build, rng))
    for name in (name for name in weights if "norm" in name):  # They start as ones and zeros.
        weights[name] += 0.3 * torch.randn(weights[name].shape, generator=rng).numpy()
    net = load_network(build, weights, CPU)
    noisy, slope = torch.randn(2, 3, channels, *size, generator=rng)
    found, expected = (
        with_gradient(denoiser, noisy, 0.99 if int8 else 0.2, slope)  # At 0.99 the skip is near 0.
        for denoiser in (QuickDenoiser(net, int8), UNetDenoiser(net))
    )
    assert max(map(error, found, expected)) < (0.04 if int8 else 1e-5)


@needs_int8
@pytest.mark.parametrize("t", [0.9, 0.5, 0.1])
def test_a_trained_network_loses_little_in_8_bits(t):
    prior, (alpha, sigma) = diffatd.load_prior("mnist"), level(t)
    scenes = torch.tensor(digits()[:8, None] / 127.5 - 1).float()
    noise, slope = torch.randn(2, *scenes.shape, generator=generator(0))
    (clean, pull), (exact, exact_pull) = (
        with_gradient(denoiser, alpha * scenes + sigma * noise, t, slope)
        for denoiser in (denoiser_of(prior, (32, 32), CPU, rough=r) for r in (True, False))
    )
    assert 0 < (clean - exact).square().mean().sqrt() < 0.02
    assert error(pull, exact_pull) < 0.15


@needs_int8
@pytest.mark.parametrize(("scale", "shift"), [(0, 0), (1e-12, 0), (1e9, 0), (1, 5), (1, -5)])
def test_8_bits_hold_inputs_of_any_size_and_sign(scale, shift):
    rng = generator(0)
    weight, x = torch.randn(16, 16, 3, 3, generator=rng), torch.rand(2, 16, 5, 5, generator=rng)
    x = (scale * (2 * x - 1) + shift).contiguous(memory_format=torch.channels_last)
    expected = torch.conv2d(x, weight, padding=1)
    found = kernel_and_adjoint(weight, True)[0](x)
    assert (found - expected).norm() <= 0.02 * expected.norm()


@needs_int8
def test_nan_is_not_rounded_away():
    x = torch.full((1, 16, 2, 2), torch.nan).contiguous(memory_format=torch.channels_last)
    assert kernel_and_adjoint(torch.ones(16, 16, 3, 3), True)[0](x).isnan().all()
