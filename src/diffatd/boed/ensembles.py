"""scikit-learn's classifiers as draws: each member of an ensemble is one."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from diffatd.base.errors import InputError


@runtime_checkable
class Estimator(Protocol):
    """A classifier with scikit-learn's interface."""

    def predict_proba(self, inputs: Any, /) -> Any: ...


def fitter(estimator: Any) -> Callable[[Tensor, Tensor], Estimator]:
    """Fits a copy, so that the user's is left as it was."""
    if not hasattr(estimator, "get_params"):
        raise InputError(
            "fit must be a function of inputs and labels, or a scikit-learn classifier, not "
            f"{type(estimator).__name__}."
        )
    from sklearn.base import clone

    return lambda inputs, labels: clone(estimator).fit(
        inputs.numpy(force=True), labels.numpy(force=True)
    )


def member_probabilities(estimators: Sequence[Any], inputs: NDArray[Any]) -> NDArray[np.float64]:
    """(items, draws, classes). A class that a member never saw has no probability under it."""
    if not all(hasattr(estimator, "classes_") for estimator in estimators):
        raise InputError("The scikit-learn classifier has not been fitted.")
    draws = [draw for estimator in estimators for draw in _draws(estimator, inputs)]
    names = np.unique(np.concatenate([estimator.classes_ for estimator in estimators]))
    if names.dtype.kind in "iu" and names[0] >= 0 and names[-1] < 1000:
        names = np.arange(names[-1] + 1)
    probs = np.zeros((len(inputs), len(draws), len(names)))
    for number, (classes, chances) in enumerate(draws):
        probs[:, number, np.searchsorted(names, classes)] = chances
    return probs


def _draws(estimator: Any, inputs: NDArray[Any]) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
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
        for number, member in enumerate(estimator.estimators_):
            # Members are fitted on the classes' positions, and perhaps on some of the features.
            seen = inputs if features is None else inputs[:, features[number]]
            for positions, chances in _draws(member, seen):
                yield estimator.classes_[positions.astype(int)], chances
    elif hasattr(estimator, "predict_proba"):
        yield np.asarray(estimator.classes_), estimator.predict_proba(inputs)
    else:
        yield estimator.classes_, estimator.predict(inputs)[:, None] == estimator.classes_
