"""The likelihood of a history, as a function of the parameters."""

import torch
from torch import Tensor

from diffatd.boed.guides.base import Guide
from diffatd.boed.guides.fit import fit_guide, new_guide
from diffatd.boed.model.distributions import log_prob
from diffatd.boed.model.model import Model, no_nan
from diffatd.boed.sequence.parallel import is_parallel, outcomes_at
from diffatd.boed.tensors import BLOCK

SIMULATIONS, STEPS = 10_000, 400


class History:
    """Designs and their outcomes. For a simulator, each has a likelihood fitted at its design."""

    def __init__(self, model: Model) -> None:
        self.model, self.designs, self.outcomes = model, list[Tensor](), list[Tensor]()
        self._guides, self._parallel = list[Guide](), False

    def extended(self, design: Tensor, outcome: Tensor, theta: Tensor) -> "History":
        """`theta` are draws from the posterior so far, which is where a fit has to be good."""
        longer = History(self.model)
        longer.designs, longer.outcomes = [*self.designs, design], [*self.outcomes, outcome]
        if self.model.simulator:
            theta = theta[torch.randint(len(theta), (SIMULATIONS,))]
            seen = self.model.simulate(theta, design)
            guide = fit_guide(new_guide("auto", seen, theta, None, design), seen, theta, STEPS)
            longer._guides = [*self._guides, guide.requires_grad_(False)]
        elif not self.designs:
            longer._parallel = is_parallel(self.model, design)
        else:
            alike = (design.shape, design.dtype) == (self.designs[0].shape, self.designs[0].dtype)
            longer._parallel = self._parallel and alike
        return longer

    def log_likelihoods(self, theta: Tensor) -> Tensor:
        """(steps, draws)."""
        if self._guides:
            pairs = zip(self._guides, self.outcomes, strict=True)
            return torch.stack(
                [q.log_prob(y.expand(len(theta), *y.shape), theta) for q, y in pairs]
            )
        if not self._parallel or len(self.designs) < 3:
            steps = zip(self.designs, self.outcomes, strict=True)
            return torch.stack([self.model.log_likelihood(theta, *step) for step in steps])
        designs, outcomes = torch.stack(self.designs), torch.stack(self.outcomes)[:, None]
        parts = theta.split(max(1, BLOCK // outcomes.numel()))
        blocks = [
            log_prob(outcomes_at(self.model, p, designs, shared=True), outcomes) for p in parts
        ]
        return no_nan(torch.cat(blocks, 1))
