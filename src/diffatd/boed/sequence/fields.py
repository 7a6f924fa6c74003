"""A learned posterior for one place, over fixed points that cover its prior.

Readings are independent given the places, so the log posterior is a sum with one term for each
reading. Here each term is a learned function of the distance from the reading. Unlike a guide with
one peak, it can say that a place is anywhere but where the readings were low.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.quasirandom import SobolEngine

POINTS, KNOTS, WIDTH = 256, 8, 48
SPREAD = 1.4  # Of the points, over the prior's. The places that get lost are the far ones.
BLUR = 0.15  # About half the gap between points in the plane.


class Field(nn.Module):
    points: Tensor

    def __init__(self, dims: int, features: int) -> None:
        super().__init__()
        evenly = SobolEngine(dims, scramble=True, seed=0).draw(POINTS)
        self.register_buffer("points", SPREAD * torch.special.ndtri(0.01 + 0.98 * evenly))
        self.emit = nn.Sequential(
            *(nn.Linear(features, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()),
            nn.Linear(WIDTH, KNOTS),
        )

    def forward(self, places: Tensor, features: Tensor) -> Tensor:
        """The points' log chances (batch, POINTS), from readings' `places` (batch, t, dims)."""
        squares = torch.cdist(places, self.points[None]).square_()
        # The knots are evenly spaced in log distance, from 0.2 to 4.5.
        along = squares.add_(0.01).log_().add_(3).mul_((KNOTS - 1) / 6).clamp_(0, KNOTS - 1.001)
        terms, knot = self.emit(features), along.long()
        terms = terms.gather(2, knot) + F.pad(terms.diff(), (0, 1)).gather(2, knot) * along.frac()
        prior = self.points.square().sum(1) * (SPREAD**-2 - 1) / 2
        return (terms.sum(1) + prior).log_softmax(1)


def log_chance(points: Tensor, log_chances: Tensor, places: Tensor) -> Tensor:
    """That a field gives to the points around each of `places` (batch, n, dims)."""
    near = (torch.cdist(places, points[None]).square() / (-2 * BLUR**2)).log_softmax(2)
    return (log_chances[:, None] + near.clamp_min(-60)).logsumexp(2)
