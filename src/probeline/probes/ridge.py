"""The ridge probe. One eigendecomposition serves every penalty."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import clone

from probeline.config.probes import Ridge
from probeline.probes.estimator import Probe, as_fitted
from probeline.probes.holdout import hold_out
from probeline.probes.labelled import Labelled, as_array, checked, encode, is_continuous
from probeline.probes.moments import Moments
from probeline.store.stream import Matrix, blocks


class RidgeProbe(Probe):
    """StandardScaler and then Ridge or RidgeClassifier(alpha = penalty × rows), with the penalty chosen on dev.

    After `fit`, the outputs are `(x - mean_) @ coef_.T + intercept_`. Float labels are quantities.
    """

    streams = True

    def __init__(self, penalties: Sequence[float] = tuple(Ridge().penalties)) -> None:
        self.penalties = penalties

    def fit(
        self, x: Matrix, y: np.ndarray, dev: Labelled | None = None, device: str = "cpu", groups: Any = None
    ) -> Self:
        """Without `dev`, some of the rows' `groups` choose the penalty first."""
        x, y, dev = checked(x, y, dev, self.streams)
        classes, codes = encode(x, y)
        penalties = self.penalties
        if dev is None and len(penalties) > 1:
            train, held = hold_out(x, y, groups)
            penalties = [clone(self).fit(*train, held, device=device).penalty_]
        self.classes_ = None if is_continuous(y) else classes
        self.intercept_ = np.array([y.mean()]) if self.classes_ is None else 2 * np.bincount(codes) / len(y) - 1
        moments = Moments.of(x, lambda rows: self._targets(y[rows]), device)
        variances, basis = torch.linalg.eigh(moments.xx)
        self.mean_ = moments.mean.float().cpu().numpy()
        rotated, paths = basis.T @ moments.xy, {}
        for penalty in sorted(penalties, reverse=True):
            weights = moments.scale[:, None] * (basis @ (rotated / (variances.clamp(min=0) + penalty)[:, None]))
            paths[penalty] = weights.T.float().cpu().numpy()
        errors = dict.fromkeys(paths, 0.0)
        for place, block in blocks(dev[0]) if dev else ():
            rows, wanted = block - self.mean_, self._targets(dev[1][place])  # type: ignore[index]
            for penalty, coef in paths.items():
                errors[penalty] += np.square(rows @ coef.T - wanted).sum()
        self.penalty_ = min(errors, key=errors.__getitem__)
        self.coef_ = paths[self.penalty_]
        self.n_features_in_ = x.shape[1]
        return self

    def _targets(self, y: np.ndarray) -> np.ndarray:
        """Centred."""
        return (y[:, None] if self.classes_ is None else 2.0 * (y[:, None] == self.classes_) - 1) - self.intercept_

    def predict(self, x: np.ndarray) -> np.ndarray:
        outputs = (as_fitted(self, as_array(x)) - self.mean_) @ self.coef_.T + self.intercept_
        return outputs[:, 0] if self.classes_ is None else self.classes_[outputs.argmax(axis=1)]

    def weights(self) -> dict[str, np.ndarray]:
        arrays = {"mean": self.mean_, "coef": self.coef_, "intercept": self.intercept_}
        return arrays if self.classes_ is None else arrays | {"classes": self.classes_}

    def summary(self) -> dict[str, Any]:
        weakest = len(self.penalties) > 1 and self.penalty_ == min(self.penalties)
        return {"penalty": self.penalty_, "weakest_penalty": weakest}
