from types import SimpleNamespace

import pytest
import torch

import diffatd
from diffatd.models.diffusion.denoisers import denoiser_of
from diffatd.models.diffusion.process import level
from diffatd.models.diffusion.unet import UNet, UNetDenoiser
from diffatd.nets.int8 import Kernel, has_operators, has_vnni, in_8_bits
from diffatd.nets.networks import generator, load_network, new_network, weights_of
from diffatd.samples import digits

CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif(not has_operators(), reason="this PyTorch has none")


@pytest.fixture(autouse=True)
def with_vnni(monkeypatch):
    """Other processors run the same operators. With weights of 7 bits, no sum saturates there."""
    if not has_vnni():
        monkeypatch.setattr("diffatd.nets.int8.TOP", 63)
    monkeypatch.setattr("diffatd.models.diffusion.denoisers.has_vnni", lambda: True)


def with_gradient(denoiser, noisy, t, slope):
    noisy = noisy.clone().requires_grad_()
    given = noisy.detach().clone(), slope.clone()
    clean = denoiser(noisy, t)
    (pull,) = torch.autograd.grad(clean, noisy, slope)
    torch.testing.assert_close((noisy.detach(), slope), given, atol=0, rtol=0)
    return clean.detach(), pull


def error(found, expected):
    return ((found - expected).norm() / expected.norm()).item()


@needs_int8
@pytest.mark.parametrize(
    ("channels", "widths", "blocks", "patch", "texture", "size"),
    [
        (3, (16, 24, 32), 1, 4, 0.1, (32, 48)),
        (1, (16, 32), 2, 1, 1, (6, 4)),
        (2, (8, 16, 16), 1, 2, 1, (13, 5)),
        (1, (16,), 1, 3, 0.5, (9, 9)),
    ],
)
def test_the_pass_and_gradient_are_autograds(channels, widths, blocks, patch, texture, size):
    def build():
        return UNet(channels, widths, blocks, 8, patch, texture)

    rng = generator(0)
    weights = weights_of(new_network(build, rng))
    for name in (name for name in weights if "norm" in name):  # They start as ones and zeros.
        weights[name] += 0.3 * torch.randn(weights[name].shape, generator=rng).numpy()
    exact, rounded = (load_network(build, weights, CPU) for _ in range(2))
    noisy, slope = torch.randn(2, 3, channels, *size, generator=rng)
    found, expected = (
        with_gradient(UNetDenoiser(net), noisy, 0.99, slope)  # There the skip is near 0.
        for net in (in_8_bits(rounded), exact)
    )
    assert 0 < max(map(error, found, expected)) < 0.04


@pytest.mark.parametrize("operators", [object(), SimpleNamespace(qconv_prepack=lambda: None)])
def test_floats_stand_in_for_operators_that_are_absent_or_changed(monkeypatch, operators):
    monkeypatch.setattr(torch.ops, "onednn", operators)
    prior, noisy = diffatd.load_prior("mnist"), torch.randn(2, 1, 32, 32, generator=generator(0))
    rough, exact = (denoiser_of(prior, (32, 32), CPU, rough=r)(noisy, 0.5) for r in (True, False))
    assert torch.equal(rough, exact)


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
    found = Kernel(weight)(x)
    assert (found - expected).norm() <= 0.02 * expected.norm()


@needs_int8
def test_nan_is_not_rounded_away():
    x = torch.full((1, 16, 2, 2), torch.nan).contiguous(memory_format=torch.channels_last)
    assert Kernel(torch.ones(16, 16, 3, 3))(x).isnan().all()
