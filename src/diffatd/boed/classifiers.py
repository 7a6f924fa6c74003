"""Draws of class probabilities from a torch or scikit-learn classifier, or an ensemble."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from diffatd.base.checks import whole_number
from diffatd.base.errors import InputError, NumericalError
from diffatd.boed.ensembles import Estimator, member_probabilities
from diffatd.boed.tensors import seeded, tensor

Classifier = nn.Module | Estimator | Sequence[nn.Module] | Sequence[Estimator]
DROPOUTS = {
    F.dropout,
    F.dropout1d,
    F.dropout2d,
    F.dropout3d,
    F.alpha_dropout,
    F.feature_alpha_dropout,
}


@torch.no_grad()
def class_probabilities(
    classifier: Classifier,
    inputs: Any,
    *,
    draws: int | None = None,
    batch: int = 256,
    seed: int = 0,
) -> Tensor:
    """`probs` (items, draws, classes) for the pool rules. The classifier is left as it was found.

    Args:
        classifier: A module, or a list of them for a deep ensemble. It gives logits,
            log-probabilities or probabilities, (items, classes); one column is a binary logit. Or
            a fitted scikit-learn classifier, or a list of them. Each member of a forest, or of a
            bagging or voting ensemble, is a draw, and column k is the class numbered k.
        inputs: The pool, along the first axis.
        draws: Dropout masks for each module, each shared by the whole pool. With none, dropout is
            off and each module is one draw.
        batch: Items in one pass.
    """
    listed = isinstance(classifier, list | tuple | nn.ModuleList)
    members: list[Any] = list(classifier) if listed else [classifier]  # type: ignore[arg-type]
    modules = all(isinstance(member, nn.Module) for member in members)
    if not members or not (modules or all(isinstance(member, Estimator) for member in members)):
        raise InputError(
            "classifier must be a torch module, or a fitted scikit-learn classifier that has "
            "predict_proba, or a list of either."
        )
    inputs = tensor("inputs", inputs)
    if not inputs.ndim or not len(inputs):
        raise InputError("inputs must hold at least one item along its first axis; it is empty.")
    if not modules:
        if draws is not None:
            raise InputError("draws asks for MC dropout, which needs a torch module; leave it out.")
        return torch.from_numpy(member_probabilities(members, inputs.numpy(force=True)))
    chunks = inputs.split(whole_number("batch", batch))
    count = None if draws is None else whole_number("draws", draws)
    with seeded(seed):
        outputs = [_outputs(member, chunks, count) for member in members]
    if len({output.shape for output in outputs}) > 1:
        raise InputError("The members of the ensemble give different numbers of classes.")
    return torch.cat([_probabilities(output) for output in outputs], 1)


def _outputs(member: nn.Module, chunks: Sequence[Tensor], draws: int | None) -> Tensor:
    masks = [_SharedDropout() for _ in range(draws or 1)]
    weight, outputs = next(member.parameters(), None), []
    with _evaluating(member):
        for chunk in chunks:
            if weight is not None:
                chunk = chunk.to(weight if chunk.is_floating_point() else weight.device)
            passes = []
            for mask in masks:
                with mask.start(len(chunk)) if draws else nullcontext():
                    output = member(chunk)
                output = getattr(output, "logits", output)
                if not isinstance(output, Tensor) or output.ndim > 2 or len(output) != len(chunk):
                    raise InputError("classifier must give a tensor of shape (items, classes).")
                passes.append(output.reshape(len(chunk), -1))
            if draws and not masks[0].masks:
                raise InputError(
                    "draws asks for MC dropout, but the classifier has no dropout. Add some, or "
                    "leave draws out and give a list of classifiers as an ensemble."
                )
            outputs.append(torch.stack(passes, 1))
    return torch.cat(outputs)


def _probabilities(outputs: Tensor) -> Tensor:
    outputs = outputs.to(torch.promote_types(outputs.dtype, torch.float32))
    binary, shares = outputs.shape[2] == 1, bool(outputs.min() >= 0 and outputs.max() <= 1)
    if binary:
        yes = outputs if shares else outputs.sigmoid()
        outputs = torch.cat([1 - yes, yes], 2)
    elif not shares or (outputs.sum(2) - 1).abs().max() > 1e-3:
        outputs = outputs.softmax(2)
    if len(broken := outputs.isnan().nonzero()):
        raise NumericalError(f"classifier gave NaN for item {int(broken[0, 0])}; train it again.")
    return outputs


@contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    """Batch norm must neither learn from the pool nor mix its items."""
    modes = [(part, part.training) for part in module.modules()]
    try:
        module.eval()
        yield
    finally:
        for part, training in modes:
            part.training = training


class _SharedDropout(TorchFunctionMode):
    """One draw: each call of dropout, by a module or by function, has one mask for all items."""

    def __init__(self) -> None:
        super().__init__()
        self.masks: dict[int, tuple[Tensor, Tensor | None]] = {}

    def start(self, items: int) -> "_SharedDropout":
        self.items, self.calls = items, 0
        return self

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func not in DROPOUTS or not kwargs["p"]:
            return func(*args, **(kwargs or {}))
        values, self.calls = args[0], self.calls + 1
        if self.calls not in self.masks:
            if self.items not in values.shape:
                raise InputError("The classifier's dropout must see the items along one axis.")
            one = torch.ones_like(values.narrow(values.shape.index(self.items), 0, 1))
            # Given its mask, every dropout is affine, so two probes give its slope and shift.
            seed, probes = int(torch.randint(2**31, ())), []
            for probe in (one, one * 0):
                with seeded(seed):
                    probes.append(func(probe, kwargs["p"], True))
            self.masks[self.calls] = probes[0] - probes[1], probes[1] if probes[1].any() else None
        slope, shift = self.masks[self.calls]
        return values * slope if shift is None else values * slope + shift
