"""What lets a probe stand in a scikit-learn pipeline, which hands it nothing but rows and labels."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import accuracy_score, r2_score

from probeline.errors import ProbelineError
from probeline.probes.labelled import is_continuous
from probeline.seeds import generator
from probeline.store.stream import Matrix

STRETCHES, TUNING = 100, 0.15


class ClassifierOrRegressor(BaseEstimator):
    """Float labels are quantities, and leave `classes_` None."""

    classes_: np.ndarray | None

    def predict(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def score(self, x: np.ndarray, y: np.ndarray) -> float:
        """Accuracy or R², from 0 to 1."""
        return float((r2_score if self.classes_ is None else accuracy_score)(y, self.predict(x)))


def penalty_without_dev(probe: Any, x: Matrix, y: np.ndarray, device: str) -> float:
    """The best on some held-out stretches of the rows. Neighbouring rows are often of one sentence."""
    stretch = np.arange(len(y)) * STRETCHES // len(y)
    held = generator(0, "tuning").permutation(STRETCHES)[stretch] < TUNING * STRETCHES
    if not held.any() or held.all() or not (is_continuous(y) or np.isin(y[held], y[~held]).any()):
        raise ProbelineError("these rows are too few to choose a penalty. Pass dev=(rows, labels), or one penalty.")
    return clone(probe).fit(x[~held], y[~held], dev=(x[held], y[held]), device=device).penalty_
