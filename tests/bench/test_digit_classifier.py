"""The short cuts of benchmarks/digit_classifier.py give what the plain network does."""

from importlib import import_module
from pathlib import Path

import pytest
import torch
from torch.nn import functional as F


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    torch.manual_seed(0)
    return import_module("digit_classifier")


def plain(net, images, masks):
    x = F.max_pool2d(net.first(images) * masks[0], 2).relu()
    x = F.max_pool2d(net.second(x) * masks[1], 2).relu()
    return net.last((net.hidden(x.flatten(1)) * masks[2]).relu())


def test_the_sparse_gradient_is_autograds(script):
    net, images, masks = script.Digits(), torch.randn(3, 1, 28, 28), script.dropout_masks(3)
    found, expected = (
        torch.autograd.grad(logits.square().sum(), list(net.parameters()))
        for logits in (net.head(net.edges(images), masks), plain(net, images, masks))
    )
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4)


def test_each_draw_is_the_network_under_one_mask(script):
    net, images, masks = script.Digits(), torch.randn(3, 1, 28, 28), script.dropout_masks(4)
    expected = [plain(net, images, one).softmax(1) for one in zip(*masks, strict=True)]
    torch.testing.assert_close(net.probabilities(images, masks), torch.stack(expected, 1))
