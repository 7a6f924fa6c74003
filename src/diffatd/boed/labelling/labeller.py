"""The active-learning loop: ask which items to label, and tell their labels."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from diffatd.base.checks import one_of, whole_number
from diffatd.base.errors import Exhausted, InputError
from diffatd.boed.labelling import pool
from diffatd.boed.labelling.classifiers import Classifier, class_probabilities
from diffatd.boed.labelling.ensembles import fitter
from diffatd.boed.labelling.items import Items
from diffatd.boed.tensors import seeded, subseed, tensor

SCORES: dict[str, Callable[[Tensor], Tensor]] = {
    "bald": pool.bald,
    "entropy": pool.predictive_entropy,
    "mean-std": pool.mean_std,
    "uncertainty-reduction": pool.uncertainty_reduction,
    "entropy-search": pool.entropy_search,
}


class Labeller:
    """Chooses items from a pool. Until some are labelled, it chooses at random.

    Args:
        inputs: The pool, along the first axis. It may be sparse.
        fit: `fit(inputs, labels)` trains and returns a classifier, or a list of them. It runs with
            torch and NumPy seeded. Or a scikit-learn classifier, of which a copy is fitted.
        rule: `batch-bald`, `bald`, `entropy`, `mean-std`, `uncertainty-reduction`,
            `entropy-search` or `random`.
        draws: Dropout masks, as in `class_probabilities`. Leave it out for an ensemble.
    """

    def __init__(
        self,
        inputs: Any,
        fit: Callable[[Tensor, Tensor], Classifier] | Any,
        *,
        rule: str = "batch-bald",
        draws: int | None = None,
        seed: int = 0,
    ) -> None:
        self._inputs, self._given = Items(inputs), fit
        self._fit = _with_tensors(fit) if callable(fit) else fitter(fit)
        self._rule = one_of("rule", rule, ["batch-bald", *SCORES, "random"])
        self._draws, self._seed = draws, whole_number("seed", seed, least=0)
        self._classifier: Classifier | None = None
        self.labels: dict[int, int] = {}
        """The label of each item told so far."""
        self.pending: set[int] = set()
        """Items asked for and not told. Remove one to let it be asked for again."""

    @property
    def classifier(self) -> Classifier:
        """Fitted to every label so far."""
        if not self.labels:
            raise InputError("Nothing is labelled yet, so there is no classifier; tell some first.")
        if self._classifier is None:
            labels = torch.tensor(list(self.labels.values()))
            with seeded(self._seed, len(self.labels)), torch.enable_grad():
                self._classifier = self._fit(self._inputs[list(self.labels)], labels)
        return self._classifier

    def ask(self, n: int = 1) -> Tensor:
        """The indices of up to `n` items that are neither labelled nor pending.

        Unless the rule is `random`, a copy of a pending item comes only when no other is left.
        """
        taken = self.pending | self.labels.keys()
        free = [item for item in range(len(self._inputs)) if item not in taken]
        if not free:
            raise Exhausted("Every item of the pool is labelled or pending.")
        n, twins = min(whole_number("n", n), len(free)), list[int]()
        if self._rule != "random":
            free, twins = self._apart(free)
        picks = self._choose(free, min(n, len(free)), len(taken)).tolist() if free else []
        asked = torch.tensor([*(free[pick] for pick in picks), *twins][:n])
        self.pending.update(asked.tolist())
        return asked

    def tell(self, indices: Any, labels: Any) -> None:
        """Record the class numbers of any items, asked for or not. A later label corrects."""
        indices, labels = tensor("indices", indices).flatten(), tensor("labels", labels).flatten()
        if len(indices) != len(labels):
            raise InputError(f"There are {len(indices)} indices but {len(labels)} labels.")
        indices, labels = indices.cpu().double(), labels.cpu().double()
        if ((indices < 0) | (indices >= len(self._inputs)) | (indices % 1 != 0)).any():
            raise InputError(f"indices must be whole numbers from 0 to {len(self._inputs) - 1}.")
        if ((labels < 0) | (labels % 1 != 0)).any():
            raise InputError("labels must be class numbers, from 0.")
        self.labels.update(zip(indices.long().tolist(), labels.long().tolist(), strict=True))
        self.pending -= self.labels.keys()
        self._classifier = None

    def _apart(self, free: list[int]) -> tuple[list[int], list[int]]:
        """The items that are new, and those that equal a pending or an earlier one."""
        kinds, new, twins = self._inputs.kinds, list[int](), list[int]()
        seen = {kinds[item] for item in self.pending}
        for item in free:
            (twins if kinds[item] in seen else new).append(item)
            seen.add(kinds[item])
        return new, twins

    def _choose(self, free: list[int], n: int, taken: int) -> Tensor:
        seed = subseed(self._seed, taken)
        # Fitted to one class, scikit-learn's classifiers fail, or are sure of everything.
        needed = 1 if callable(self._given) else 2
        if self._rule == "random" or len(set(self.labels.values())) < needed:
            return torch.randperm(len(free), generator=torch.Generator().manual_seed(seed))[:n]
        items = self._inputs[free + sorted(self.pending)]
        probs = class_probabilities(self.classifier, items, draws=self._draws, seed=seed)
        if probs.shape[1] == 1 and self._rule != "entropy":
            raise InputError(
                f"{self._rule} scores disagreement, which one model lacks. Give draws for MC "
                "dropout, use an ensemble such as a forest (boosting is one model), or use the "
                "rule 'entropy'."
            )
        awaited = range(len(free), len(items))
        if self._rule == "batch-bald":
            return pool.batch_bald(probs, n, given=awaited, samples=2000, seed=seed).indices
        return SCORES[self._rule](probs[: len(free)]).topk(n).indices


def _with_tensors(
    fit: Callable[[Tensor, Tensor], Classifier],
) -> Callable[[Items, Tensor], Classifier]:
    def fitted(items: Items, labels: Tensor) -> Classifier:
        inputs = items.dense()
        return fit(inputs, labels.to(inputs.device))

    return fitted
