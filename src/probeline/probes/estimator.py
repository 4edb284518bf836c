"""What lets a probe stand in a scikit-learn pipeline."""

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
    """One that takes float labels for quantities leaves `classes_` None."""

    classes_: Any
    n_features_in_: int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def predict(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def score(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
        """Accuracy or R², from 0 to 1."""
        predicted, metric = self.predict(x), r2_score if self.classes_ is None else accuracy_score
        return float(metric(as_labels(y, len(predicted)), predicted, sample_weight=sample_weight))


class Classifier(ClassifierMixin, Probe):
    """A probe for classes alone."""

    score = Probe.score
