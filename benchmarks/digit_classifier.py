"""The MNIST classifier of Kirsch, van Amersfoort and Gal (2019), and its training rule."""

import copy

import numba
import torch
from torch import nn
from torch.nn import functional as F

BATCH, STEPS, EPOCHS, PATIENCE = 64, 79, 30, 3  # An epoch is 5,056 draws of the labelled digits.


@numba.njit(fastmath=True)
def _spread(inputs, kernels, slopes, winners, to_inputs, to_kernels, channels, side):
    """Arrays are channels-last, with each row flat, so that a kernel's row is one run of values."""
    run = kernels.shape[2]
    for item in range(len(slopes)):
        for place in range(slopes.shape[1]):
            for out in range(slopes.shape[2]):
                slope, winner = slopes[item, place, out], winners[item, place, out]
                if slope:
                    top, left = winner // side, winner % side * channels
                    for row in range(kernels.shape[1]):
                        seen = inputs[item, top + row, left : left + run]
                        back = to_inputs[item, top + row, left : left + run]
                        kernel, learnt = kernels[out, row], to_kernels[out, row]
                        for n in range(run):
                            learnt[n] += slope * seen[n]
                        for n in range(run):
                            back[n] += slope * kernel[n]


class Pooled(torch.autograd.Function):
    """A convolution, then the largest of each 2x2.

    Pooling, ReLU and dropout leave a twentieth of the gradient other than 0. Visiting only that
    is quicker than torch's dense products.
    """

    @staticmethod
    def forward(ctx, inputs, kernels, bias):
        pooled, winners = F.max_pool2d(F.conv2d(inputs, kernels, bias), 2, return_indices=True)
        ctx.save_for_backward(inputs, kernels, winners)
        return pooled

    @staticmethod
    def backward(ctx, slopes):
        inputs, kernels, winners, slopes = (
            each.detach().permute(0, 2, 3, 1).contiguous() for each in (*ctx.saved_tensors, slopes)
        )
        found = torch.zeros_like(inputs), torch.zeros_like(kernels)
        _spread(
            *(each.flatten(2).numpy() for each in (inputs, kernels)),
            *(each.flatten(1, 2).numpy() for each in (slopes, winners)),
            *(each.flatten(2).numpy() for each in found),
            inputs.shape[3],
            inputs.shape[2] - kernels.shape[2] + 1,
        )
        return *(each.permute(0, 3, 1, 2) for each in found), slopes.sum((0, 1, 2))


class Digits(nn.Module):
    """Dropping a whole channel commutes with pooling, so it comes after, where it costs less."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(1, 32, 5), nn.Conv2d(32, 64, 5)
        self.hidden, self.last = nn.Linear(1024, 128), nn.Linear(128, 10)
        self.to(memory_format=torch.channels_last)

    def edges(self, images):
        return F.max_pool2d(self.first(images), 2).relu()

    def head(self, edges, masks=(1, 1, 1)):
        parts = (
            Pooled.apply(edges * masks[0], self.second.weight, self.second.bias).relu() * masks[1]
        )
        return self.last(self.hidden(parts.flatten(1)).relu() * masks[2])

    def forward(self, images):
        return self.head(self.edges(images))

    @torch.no_grad()
    def probabilities(self, images, masks):
        """(items, draws, classes), with each mask shared by all items.

        The second convolution is linear in the first mask. So each channel's part in it is worked
        out once, and a draw only adds those up, which is a twentieth of the work.
        """
        first, second, third = (mask.flatten(1) for mask in masks)
        kernels, found = self.second.weight.flatten(2).transpose(0, 1).contiguous(), []
        for some in images.split(256):
            windows = self.edges(some).contiguous().unfold(2, 5, 1).unfold(3, 5, 1)
            for image in windows.unflatten(3, (4, 2)).unflatten(2, (4, 2)):
                # To (channels, 5 x 5, places), with the four places of each pooling 16 apart.
                columns = image.permute(0, 5, 6, 2, 4, 1, 3).reshape(32, 25, 64)
                sums = (first @ (kernels @ columns).flatten(1)).view(-1, 64, 2, 32)
                pooled = torch.maximum(*torch.maximum(*sums.unbind(2)).chunk(2, 2))
                parts = pooled.add_(self.second.bias[:, None]).relu_().mul_(second[..., None])
                found.append(self.last(self.hidden(parts.flatten(1)).relu_().mul_(third)))
        return torch.stack(found).softmax(2)


def dropout_masks(count):
    shapes = (32, 1, 1), (64, 1, 1), (128,)
    return [2.0 * torch.randint(2, (count, *shape)) for shape in shapes]


def fit(images, labels, validation, epochs, steps):
    """Adam, until the validation accuracy has not risen for three epochs. Gives the best epoch."""
    net, highest, waited = Digits(), -1.0, 0
    optimiser = torch.optim.Adam(net.parameters(), fused=True)
    for _ in range(epochs):
        order = torch.randperm(BATCH * steps) % len(labels)
        for batch in order.split(BATCH):
            distinct, where = batch.unique(return_inverse=True)
            edges = net.edges(images[distinct]).permute(0, 2, 3, 1).index_select(0, where)
            logits = net.head(edges.permute(0, 3, 1, 2), dropout_masks(BATCH))
            optimiser.zero_grad()
            F.cross_entropy(logits, labels[batch]).backward()
            optimiser.step()
        with torch.no_grad():
            guesses = torch.cat([net(some) for some in validation[0].split(BATCH)]).argmax(1)
        accuracy = (guesses == validation[1]).float().mean().item()
        waited = 0 if accuracy > highest else waited + 1
        if not waited:
            best, highest = copy.deepcopy(net), accuracy
        if waited == PATIENCE:
            break
    return best
