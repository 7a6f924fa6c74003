"""A guide for whole numbers: a histogram of each part, tilted by what comes before it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from diffatd.boed.guides.base import HIDDEN, Guide, Standard, zero_output, zuko
from diffatd.boed.tensors import rows

BINS = 128


class Discrete(Guide):
    """Autoregressive. With more levels than `BINS`, neighbours share a bin equally.

    A little mass lies beyond the levels seen, so that no value has a log density of minus infinity.
    """

    def __init__(self, values: Tensor, given: Tensor) -> None:
        super().__init__()
        self.shape, self.dtype, values = values.shape[1:], values.dtype, rows(values).double()
        self.beyond = 1 / (len(values) + 1)
        self.edges = [_edges(column) for column in values.T]
        self.own, self.standard = Standard(values), Standard(given)
        width = max(len(edges) for edges in self.edges) - 1
        # (parts, bins), padded with bins that have no mass.
        self.log_counts = values.new_full((len(self.edges), width), -1e4)
        middles = self.own.mean[:, None].repeat(1, width)
        for part, (edges, bins) in enumerate(zip(self.edges, self._bins(values).T, strict=True)):
            used = len(edges) - 1
            self.log_counts[part, :used] = (bins.bincount(minlength=used) + 0.3).log()
            middles[part, :used] = (edges[:-1] + edges[1:] - 1) / 2
        self.places = self.own(middles.T).T
        self.net = _network(len(self.edges), len(self.standard.mean), width + 2)
        self.to(values.device)

    def log_prob(self, values: Tensor, given: Tensor) -> Tensor:
        values = rows(values).double()
        bins = self._bins(values)
        chosen = self._logits(values, given).log_softmax(2).gather(2, bins[..., None])[..., 0]
        total = values.new_zeros(len(values))
        for part, edges in enumerate(self.edges):
            value, width = values[:, part], edges.diff()[bins[:, part]]
            past = (edges[0] - value).maximum(value - edges[-1] + 1).clamp_min(0)
            tail = (self.beyond / (2 * past.clamp_min(1) * (past + 1))).log()
            total = total + tail.where(
                past > 0, chosen[:, part] - (width / (1 - self.beyond)).log()
            )
        return total

    def sample(self, given: Tensor) -> tuple[Tensor, Tensor]:
        values = self.own.mean.repeat(len(given), 1)
        for part, edges in enumerate(self.edges):
            bins = self._logits(values, given)[:, part].softmax(1).multinomial(1)[:, 0]
            within = torch.rand_like(values[:, part]) * edges.diff()[bins]
            values[:, part] = edges[bins] + within.floor()
        return values.to(self.dtype).reshape(-1, *self.shape), self.log_prob(values, given)

    def _bins(self, values: Tensor) -> Tensor:
        pairs = zip(self.edges, values.T.contiguous(), strict=True)
        return torch.stack([torch.bucketize(v, edges[1:-1], right=True) for edges, v in pairs], 1)

    def _logits(self, values: Tensor, given: Tensor) -> Tensor:
        """(n, parts, bins)."""
        logits = self.log_counts.float().expand(len(values), -1, -1)
        if self.net is None:
            return logits
        outputs = self.net(torch.cat([self.own(values), self.standard(given)], 1))
        outputs = outputs.unflatten(1, (len(self.edges), -1))
        # Tilts in the level and its square move and narrow a histogram with two numbers, where
        # separate logits would each need their own examples.
        slope, curve, free = outputs[..., :1], outputs[..., 1:2], outputs[..., 2:]
        return logits + self.places * (4 * slope + 2 * curve * self.places) + free / 2


def _edges(column: Tensor) -> Tensor:
    """Bin k holds the levels from edges[k] up to edges[k + 1], which it leaves out."""
    low, high = column.min(), column.max() + 1
    if high - low <= BINS:
        return low + torch.arange(int(high - low) + 1).to(column)
    inner = column.sort().values[:: max(1, len(column) // BINS)]
    return F.pad(inner, (0, 1), value=float(high)).unique()


def _network(parts: int, context: int, outputs: int) -> nn.Module | None:
    """Each part sees the context and the parts before it."""
    if parts == 1 and not context:
        return None
    sees = F.pad(torch.ones(parts, parts).tril(-1), (0, context), value=1).bool()
    net = zuko().nn.MaskedMLP(sees.repeat_interleave(outputs, 0), HIDDEN, nn.SiLU)
    zero_output(net)
    return net.float()
