"""What lets a probe stand in a scikit-learn pipeline."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score, r2_score

from probeline.probes.labelled import as_labels


class Probe(BaseEstimator):
    """One that takes float labels for quantities leaves `classes_` None."""

    classes_: Any

    def predict(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def score(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
        """Accuracy or R², from 0 to 1."""
        predicted, metric = self.predict(x), r2_score if self.classes_ is None else accuracy_score
        return float(metric(as_labels(y, len(predicted)), predicted, sample_weight=sample_weight))


class Classifier(ClassifierMixin, Probe):
    """A probe for classes alone."""

    score = Probe.score
