"""Draws of class probabilities from a torch or scikit-learn classifier, or an ensemble."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from diffatd.base.checks import whole_number
from diffatd.base.errors import InputError, NumericalError
from diffatd.boed.labelling.dropout import SharedDropout, item_axes
from diffatd.boed.labelling.ensembles import Estimator, member_probabilities
from diffatd.boed.labelling.items import Items
from diffatd.boed.tensors import seeded

Classifier = nn.Module | Estimator | Sequence[nn.Module] | Sequence[Estimator]
SQUASHING = {"sigmoid", "expit", "softmax", "hardsigmoid", "ndtr"}
LINEAR = {"linear", "matmul", "addmm", "mm", "conv1d", "conv2d", "conv3d"}
RESHAPING = {"squeeze", "unsqueeze", "view", "reshape", "flatten", "getitem", "select", "narrow"}
RESHAPING |= {"to", "float", "double", "cpu", "clone", "detach", "contiguous"}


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
        classifier: A module, or a list of them for a deep ensemble. It gives logits, log-
            probabilities or probabilities, (items, classes); one column is a binary logit, unless
            the last step is a sigmoid. Or a fitted scikit-learn classifier, or a list of them. Each
            member of a forest, or of a bagging or voting ensemble, is a draw, and column k is the
            class numbered k.
        inputs: The pool, along the first axis. It may be sparse.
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
    items = inputs if isinstance(inputs, Items) else Items(inputs)
    if not modules:
        if draws is not None:
            raise InputError("draws asks for MC dropout, which needs a torch module; leave it out.")
        return torch.from_numpy(member_probabilities(members, items.matrix()))
    size = whole_number("batch", batch)
    count = None if draws is None else whole_number("draws", draws)
    with seeded(seed):
        probs = [_probabilities(member, items, size, count) for member in members]
    if len({each.shape for each in probs}) > 1:
        raise InputError("The members of the ensemble give different numbers of classes.")
    return torch.cat(probs, 1)


def _probabilities(member: nn.Module, items: Items, size: int, draws: int | None) -> Tensor:
    with _evaluating(member):
        pair = _placed(items[[0, 0]].dense(), member)
        axes = item_axes(member, pair[0]) if draws else []
        masks = [SharedDropout(axes) for _ in range(draws or 0)]
        outputs = torch.cat([_outputs(member, chunk, masks) for chunk in items.chunks(size)])
        outputs = outputs.to(torch.promote_types(outputs.dtype, torch.float32))
        shares = bool(outputs.min() >= 0 and outputs.max() <= 1)
        if outputs.shape[2] == 1:
            yes = outputs if shares and _gives_chances(member, pair) else outputs.sigmoid()
            outputs = torch.cat([1 - yes, yes], 2)
        elif not shares or (outputs.sum(2) - 1).abs().max() > 1e-3:
            outputs = outputs.softmax(2)
    if len(broken := outputs.isnan().nonzero()):
        raise NumericalError(f"classifier gave NaN for item {int(broken[0, 0])}; train it again.")
    return outputs


def _outputs(member: nn.Module, chunk: Tensor, masks: list[SharedDropout]) -> Tensor:
    """(items, draws, columns)."""
    chunk, passes = _placed(chunk, member), []
    for draw in range(len(masks) or 1):
        with masks[draw].start() if masks else nullcontext():
            output = member(chunk)
        output = getattr(output, "logits", output)
        if not isinstance(output, Tensor) or output.ndim > 2 or len(output) != len(chunk):
            raise InputError("classifier must give a tensor of shape (items, classes).")
        passes.append(output.reshape(len(chunk), -1))
    return torch.stack(passes, 1)


def _placed(inputs: Tensor, member: nn.Module) -> Tensor:
    if (weight := next(member.parameters(), None)) is None:
        return inputs
    return inputs.to(weight if inputs.is_floating_point() else weight.device)


def _gives_chances(member: nn.Module, inputs: Tensor) -> bool:
    """Of one column that lies from 0 to 1, as small logits also do. How it is computed tells."""
    with _Steps() as steps:
        member(inputs)
    last = "".join(steps.names[-1:])
    hidden = any(isinstance(part, torch.jit.ScriptModule) for part in member.modules())
    if hidden or (last not in SQUASHING | LINEAR and SQUASHING & {*steps.names}):
        raise InputError(
            "classifier gives one column from 0 to 1, which may hold logits or probabilities; "
            "make it give a column for each of the two classes."
        )
    return last in SQUASHING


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


class _Steps(TorchFunctionMode):
    """The names of the functions that compute a tensor, in their order."""

    def __init__(self) -> None:
        super().__init__()
        self.names: list[str] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result, name = func(*args, **(kwargs or {})), getattr(func, "__name__", "").strip("_")
        if isinstance(result, Tensor) and name not in RESHAPING:
            self.names.append(name.removeprefix("special_"))
        return result
