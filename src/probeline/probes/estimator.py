"""The base classes and input checks that make a probe a scikit-learn estimator."""

from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags

from probeline.errors import BadArray, ProbelineError
from probeline.probes.labelled import as_labels
from probeline.store.stream import Matrix

Rows = TypeVar("Rows", bound=Matrix)


class NotFitted(ProbelineError, NotFittedError):
    """An estimator was used before its `fit`."""


def require_fitted(estimator: Any) -> None:
    if not hasattr(estimator, "n_features_in_"):
        raise NotFitted(f"this {type(estimator).__name__} is not fitted yet. Call `fit` first.")


def as_fitted(probe: Any, x: Rows, ndim: int = 2) -> Rows:
    """Return `x` after checking that the probe is fitted, and on rows of this width.

    The messages contain scikit-learn's phrases, which its estimator checks look for.
    """
    require_fitted(probe)
    if x.ndim != ndim:
        expected = "(n, width)" if ndim == 2 else "(n, layers, width)"
        raise BadArray(f"the rows have the shape {x.shape}. Reshape your data to {expected}.")
    if x.shape[-1] != probe.n_features_in_:
        raise BadArray(
            f"X has {x.shape[-1]} features, but {type(probe).__name__} is expecting {probe.n_features_in_} features "
            "as input. Pass rows of the model and layer that it was fitted on."
        )
    return x


class Probe(BaseEstimator):
    """The base class of probes. A probe that treats float labels as a quantity sets `classes_` to None for them."""

    classes_: Any
    n_features_in_: int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def predict(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def score(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
        """Score the predictions for `x` against the true labels.

        Parameters
        ----------
        x : array-like of shape (n, width)
            The activations, one row for each example.
        y : array-like of shape (n,)
            The true label of each row.
        sample_weight : array-like of shape (n,), optional
            The weight of each row. By default all rows count equally.

        Returns
        -------
        float
            The accuracy from 0 to 1, or R² for a quantity. R² is negative if the mean of `y` predicts better.
        """
        predicted, metric = self.predict(x), r2_score if self.classes_ is None else accuracy_score
        return float(metric(as_labels(y, len(predicted)), predicted, sample_weight=sample_weight))


class Classifier(ClassifierMixin, Probe):
    """A probe that predicts only classes."""

    score = Probe.score
