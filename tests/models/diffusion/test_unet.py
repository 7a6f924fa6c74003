import numpy as np
import pytest
import torch
from devices import placed

import diffatd
from diffatd.base.packing import unpack
from diffatd.models.diffusion.process import level
from diffatd.models.diffusion.unet import UNet, UNetDenoiser
from diffatd.models.priors.prior import to_bytes
from diffatd.nets.networks import generator


class Constant(UNet):
    def __init__(self, output, texture):
        super().__init__(1, (4,), 1, 2, 1, texture)
        self.output = output

    def forward(self, noisy, t):
        return self.output


@pytest.mark.parametrize("texture", [1, 0.1])
@pytest.mark.parametrize("t", [0.05, 0.5, 0.95])
def test_the_skip_is_the_best_linear_guess_and_the_loss_is_the_error_left(texture, t):
    clean, noise, output = placed(torch.randn(3, 1, 1, 300, 300, generator=generator(0))).double()
    (alpha, sigma), clean = level(t), texture * clean
    noisy = alpha * clean + sigma * noise
    guess = UNetDenoiser(Constant(0 * output, texture))(noisy, t)
    assert abs(np.corrcoef((guess - clean).ravel().cpu(), noisy.ravel().cpu())[0, 1]) < 0.01

    net, time = Constant(output, texture), clean.new_tensor([t])
    error = UNetDenoiser(net)(noisy, t) - clean
    gain = sigma / np.hypot(alpha * texture, sigma)
    assert net.loss(clean, time, noise).item() == pytest.approx(
        (error / gain).square().mean().cpu()
    )


@pytest.mark.parametrize(("side", "texture"), [(64, 1), (72, 0.1)])
def test_a_prior_is_written_in_the_newest_format_with_its_texture(clouds, side, texture):
    prior = diffatd.fit_prior(clouds(2, side, 8), kind="unet", steps=1)
    stored = unpack(to_bytes(prior), "", "")[0]
    assert (stored["version"], stored["parts"]["unet"]["architecture"]["texture"]) == (2, texture)
