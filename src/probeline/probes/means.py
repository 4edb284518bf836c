"""The difference of class means."""

from typing import Any, Self

import numpy as np

from probeline.probes.estimator import Classifier, as_fitted
from probeline.probes.labelled import as_array, checked, encode


class MeanDifferenceProbe(Classifier):
    """The nearest class mean, written as the logits `(x - mean_) @ coef_.T + intercept_`."""

    def fit(self, x: np.ndarray, y: np.ndarray, groups: Any = None) -> Self:
        """It chooses nothing, so it holds no `groups` out."""
        x, y, _ = checked(x, y, None)
        self.classes_, codes = encode(x, y)
        self.mean_ = x.mean(axis=0, dtype=np.float64).astype(np.float32)
        means = [x[codes == code].mean(axis=0, dtype=np.float64) for code in range(len(self.classes_))]
        self.coef_ = (np.stack(means) - self.mean_).astype(np.float32)
        self.intercept_ = -np.square(self.coef_).sum(axis=1) / 2
        self.n_features_in_ = x.shape[1]
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        logits = (as_fitted(self, as_array(x)) - self.mean_) @ self.coef_.T + self.intercept_
        return self.classes_[logits.argmax(axis=1)]

    def weights(self) -> dict[str, np.ndarray]:
        return {"mean": self.mean_, "coef": self.coef_, "intercept": self.intercept_, "classes": self.classes_}
