"""scikit-learn's classifiers as draws: each member of an ensemble is one."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from diffatd.base.errors import InputError
from diffatd.boed.labelling.items import Items

Draw = tuple[NDArray[Any], NDArray[Any]]


@runtime_checkable
class Estimator(Protocol):
    """A classifier with scikit-learn's interface."""

    def predict_proba(self, inputs: Any, /) -> Any: ...


def fitter(estimator: Any) -> Callable[[Items, Tensor], Estimator]:
    """Fits a copy, so that the user's is left as it was."""
    if not hasattr(estimator, "get_params"):
        raise InputError(
            "fit must be a function of inputs and labels, or a scikit-learn classifier, not "
            f"{type(estimator).__name__}."
        )
    from sklearn.base import clone

    return lambda items, labels: clone(estimator).fit(items.matrix(), labels.numpy())


def member_probabilities(estimators: Sequence[Any], inputs: Any) -> NDArray[np.float64]:
    """(items, draws, classes). A class that a member never saw has no probability under it."""
    if not all(hasattr(estimator, "classes_") for estimator in estimators):
        raise InputError("The scikit-learn classifier has not been fitted.")
    draws = [draw for estimator in estimators for draw in _draws(estimator, inputs)]
    names = np.unique(np.concatenate([estimator.classes_ for estimator in estimators]))
    if names.dtype.kind in "iu" and names[0] >= 0 and names[-1] < 1000:
        names = np.arange(names[-1] + 1)
    probs = np.zeros((inputs.shape[0], len(draws), len(names)))
    for number, (classes, chances) in enumerate(draws):
        probs[:, number, np.searchsorted(names, classes)] = chances
    return probs


def _draws(estimator: Any, inputs: Any) -> Iterator[Draw]:
    """Each member's classes, and its probabilities for them."""
    from sklearn import ensemble
    from sklearn.pipeline import Pipeline

    # Not boosting or stacking, whose members are parts of one model, and no opinions of their own.
    equals = (
        ensemble.RandomForestClassifier
        | ensemble.ExtraTreesClassifier
        | ensemble.BaggingClassifier
        | ensemble.VotingClassifier
    )
    if isinstance(estimator, Pipeline):
        prepared = estimator[:-1].transform(inputs) if len(estimator) > 1 else inputs
        yield from _draws(estimator[-1], prepared)
    elif isinstance(estimator, equals):
        features = getattr(estimator, "estimators_features_", None)
        members = []
        for number, member in enumerate(estimator.estimators_):
            # Members are fitted on the classes' positions, and perhaps on some of the features.
            seen = inputs if features is None else inputs[:, features[number]]
            members.append(
                [(estimator.classes_[at.astype(int)], p) for at, p in _draws(member, seen)]
            )
        weights = np.ones(len(members))
        if getattr(estimator, "weights", None) is not None:
            kept = [member != "drop" for _, member in estimator.estimators]
            weights = np.asarray(estimator.weights, float)[kept]
        yield from _equally_likely(members, weights)
    elif hasattr(estimator, "predict_proba"):
        yield np.asarray(estimator.classes_), estimator.predict_proba(inputs)
    else:
        yield estimator.classes_, estimator.predict(inputs)[:, None] == estimator.classes_


def _equally_likely(members: list[list[Draw]], weights: NDArray[Any]) -> Iterator[Draw]:
    """The members' draws, each repeated so that together they have their member's weight."""
    sizes = np.array(list(map(len, members)))
    shares = np.repeat(weights / weights.sum() / sizes, sizes)

    def repeats(total: int) -> NDArray[Any]:
        return np.diff(np.round(np.cumsum(shares) * total), prepend=0).astype(int)

    # The fewest draws that come closest.
    totals = range(np.count_nonzero(shares), max(4 * len(shares), 200) + 1)
    total = min(totals, key=lambda n: round(np.abs(repeats(n) / n - shares).sum(), 9))
    for draw, count in zip(chain(*members), repeats(total), strict=True):
        yield from [draw] * count
