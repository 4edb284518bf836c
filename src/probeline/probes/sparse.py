"""The linear probe on a few units."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from probeline.config.probes import Sparse
from probeline.probes.estimator import Classifier, as_fitted
from probeline.probes.holdout import hold_out
from probeline.probes.labelled import Labelled, as_array, checked, encode
from probeline.probes.linear import LinearProbe
from probeline.probes.moments import Moments
from probeline.seeds import generator

_DEFAULT = Sparse()
_PENALTIES = (1, 0.01, 0.0001)  # so few units seldom overfit


def best_units(x: np.ndarray, y: np.ndarray, k: int, device: str = "cpu") -> np.ndarray:
    """Forward selection: each next unit is the one that most lowers the squared error on the one-hot labels.

    A ranking of single units would spend the budget on copies of one signal.
    """
    classes, codes = encode(x, y)
    targets = np.eye(len(classes)) - np.bincount(codes) / len(codes)
    moments = Moments.of(x, lambda rows: targets[codes[rows]], device)
    xx, xy = moments.xx.cpu().numpy(), moments.xy.cpu().numpy()
    chosen: list[int] = []
    for _ in range(min(k, x.shape[1])):
        left = xx.diagonal()
        gains = np.where(left > 1e-5, np.square(xy).sum(axis=1) / left.clip(min=1e-5), 0)
        gains[chosen] = -1
        chosen.append(unit := int(gains.argmax()))
        if left[unit] > 1e-5:
            slopes = xx[:, unit] / left[unit]
            xx, xy = xx - np.outer(slopes, xx[unit]), xy - np.outer(slopes, xy[unit])
    return np.array(chosen)


class _OnUnits:
    def _fit_on(
        self,
        units: np.ndarray,
        train: Labelled,
        dev: Labelled | None,
        device: str,
        penalties: Sequence[float] = _PENALTIES,
    ) -> Self:
        self.units_ = units
        probe = LinearProbe(penalties)
        self.probe_ = probe.fit(train[0][:, units], train[1], dev and (dev[0][:, units], dev[1]), device=device)
        self.classes_ = probe.classes_
        self.n_features_in_ = train[0].shape[1]
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        x = as_fitted(self, as_array(x))
        return self.probe_.predict(x[:, self.units_])

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        x = as_fitted(self, as_array(x))
        return self.probe_.predict_proba(x[:, self.units_])


class SparseProbe(_OnUnits, Classifier):
    """`units_` are the best `max(k)` units, in the order in which they were chosen."""

    def __init__(self, k: Sequence[int] = tuple(_DEFAULT.k), draws: int = _DEFAULT.draws) -> None:
        self.k = k
        self.draws = draws

    def fit(
        self, x: np.ndarray, y: np.ndarray, dev: Labelled | None = None, device: str = "cpu", groups: Any = None
    ) -> Self:
        """Without `dev`, some of the rows' `groups` choose the penalty first, for units chosen without them."""
        x, y, dev = checked(x, y, dev)
        penalties: Sequence[float] = _PENALTIES
        if dev is None:
            train, held = hold_out(x, y, groups)
            penalties = [self.fit(*train, held, device).probe_.penalty_]
        return self._fit_on(best_units(x, y, max(self.k), device), (x, y), dev, device, penalties)

    def variants(self, train: Labelled, dev: Labelled, seed: int, device: str) -> Iterator[tuple[str, int, Any]]:
        """The condition, the step and the fitted probe of each point on its curves."""
        width = train[0].shape[1]
        orders = [generator(seed, "random units", draw).permutation(width) for draw in range(self.draws)]
        for k in sorted({min(k, width) for k in self.k}):
            whole = k == len(self.units_)
            yield "probe", k, self if whole else _OnUnits()._fit_on(self.units_[:k], train, dev, device)
            yield from (("random_units", k, _OnUnits()._fit_on(order[:k], train, dev, device)) for order in orders)

    def weights(self) -> dict[str, np.ndarray]:
        return self.probe_.weights() | {"units": self.units_}

    def summary(self) -> dict[str, Any]:
        return {"converged": self.probe_.converged_, "complexity": {"units": [len(self.units_), None]}}
