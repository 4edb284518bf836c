"""The difference of class means."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from probeline.probes.labelled import encode


class MeanDifferenceProbe(ClassifierMixin, BaseEstimator):
    """The nearest class mean, written as the logits `(x - mean_) @ coef_.T + intercept_`."""

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, codes = encode(x := np.asarray(x), y)
        self.mean_ = x.mean(axis=0, dtype=np.float64).astype(np.float32)
        means = [x[codes == code].mean(axis=0, dtype=np.float64) for code in range(len(self.classes_))]
        self.coef_ = (np.stack(means) - self.mean_).astype(np.float32)
        self.intercept_ = -np.square(self.coef_).sum(axis=1) / 2
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.classes_[((np.asarray(x) - self.mean_) @ self.coef_.T + self.intercept_).argmax(axis=1)]

    def weights(self) -> dict[str, np.ndarray]:
        return {"mean": self.mean_, "coef": self.coef_, "intercept": self.intercept_, "classes": self.classes_}
