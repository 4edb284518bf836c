"""The linear probe on a few units."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from probeline.probes.estimator import Classifier, as_fitted
from probeline.probes.holdout import hold_out
from probeline.probes.labelled import Labelled, as_array, checked, encode
from probeline.probes.linear import LinearProbe
from probeline.probes.moments import Moments
from probeline.probes.sparse_settings import Sparse
from probeline.seeds import generator

_DEFAULT = Sparse()
_PENALTIES = (1, 0.01, 0.0001)  # a coarse grid is enough, since a probe on few units seldom overfits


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
    """A linear probe that reads only the given columns of the rows."""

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

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        """Compute a score for each class. The highest is the prediction.

        Parameters
        ----------
        x : array-like of shape (n, width)
            The activations, one row for each example.

        Returns
        -------
        ndarray of shape (n, classes)
            The columns follow `classes_`. Two classes have two columns, where scikit-learn has one.
        """
        x = as_fitted(self, as_array(x))
        return self.probe_.decision_function(x[:, self.units_])

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Predict the most probable class from the chosen units.

        Parameters
        ----------
        x : array-like of shape (n, width)
            The activations, with all their units.

        Returns
        -------
        ndarray of shape (n,)
            The predicted class of each row.
        """
        x = as_fitted(self, as_array(x))
        return self.probe_.predict(x[:, self.units_])

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        """Predict the probability of each class from the chosen units.

        Parameters
        ----------
        x : array-like of shape (n, width)
            The activations, with all their units.

        Returns
        -------
        ndarray of shape (n, classes)
            Each row sums to 1. The columns follow `classes_`.
        """
        x = as_fitted(self, as_array(x))
        return self.probe_.predict_proba(x[:, self.units_])


class SparseProbe(_OnUnits, Classifier):
    """A linear probe on a few units (columns of `x`), which are chosen by forward selection.

    Parameters
    ----------
    k : sequence of int, default (1, 4, 16, 64)
        The numbers of units. `fit` uses the largest, and `variants` gives a probe for each.
    draws : int, default 3
        The number of random sets of units that `variants` draws for each k.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The sorted class labels.
    units_ : ndarray of shape (min(max(k), width),)
        The indices of the chosen units, in the order in which they were chosen.
    probe_ : LinearProbe
        The probe that was fitted on `x[:, units_]`.
    n_features_in_ : int
        The width of the training rows.

    Examples
    --------
    >>> import numpy as np
    >>> from probeline.api import SparseProbe
    >>> x = np.random.default_rng(0).normal(size=(400, 5))
    >>> y = np.arange(400) % 2
    >>> x[:, 3] += 6 * y  # unit 3 holds the class
    >>> probe = SparseProbe(k=[1]).fit(x[:300], y[:300])
    >>> probe.units_.tolist()
    [3]
    >>> probe.score(x[300:], y[300:]) > 0.95
    True
    """

    def __init__(self, k: Sequence[int] = tuple(_DEFAULT.k), draws: int = _DEFAULT.draws) -> None:
        self.k = k
        self.draws = draws

    def fit(
        self, x: np.ndarray, y: np.ndarray, dev: Labelled | None = None, device: str = "cpu", groups: Any = None
    ) -> Self:
        """Choose the units and the penalty, and fit the probe.

        Parameters
        ----------
        x : array-like of shape (n, width)
            The activations, one row for each example.
        y : array-like of shape (n,)
            The class of each row. Every distinct value is a class, even a float.
        dev : tuple of arrays of shapes (m, width) and (m,), optional
            The rows and labels that choose the penalty. Without them, about 15% of `x` is held out for that, and the
            units and the probe are then fitted again on all of `x`.
        device : str, default "cpu"
            The torch device that does the arithmetic.
        groups : array-like of shape (n,), optional
            Rows with the same value, such as the words of a sentence, are held out together. By default, stretches of
            neighbouring rows are. It is ignored if no rows are held out.

        Returns
        -------
        self
            The fitted probe.
        """
        x, y, dev = checked(x, y, dev)
        penalties: Sequence[float] = _PENALTIES
        if dev is None:
            train, held = hold_out(x, y, groups)
            penalties = [self.fit(*train, held, device).probe_.penalty_]
        return self._fit_on(best_units(x, y, max(self.k), device), (x, y), dev, device, penalties)

    def variants(self, train: Labelled, dev: Labelled, seed: int, device: str) -> Iterator[tuple[str, int, Any]]:
        """After `fit`, fit a probe on the best k units and on `draws` sets of k random units, for each k.

        It yields a tuple (condition, k, probe) for each. The condition is "probe" for the best units and "random_units"
        for the others. Each probe has `units_`, `predict` and `predict_proba`.

        Parameters
        ----------
        train : tuple of ndarrays of shapes (n, width) and (n,)
            The rows and labels that `fit` was given.
        dev : tuple of ndarrays of shapes (m, width) and (m,)
            The rows and labels that choose the penalty of each probe.
        seed : int
            The seed of the random units.
        device : str
            The torch device that does the arithmetic.

        Returns
        -------
        iterator of tuple
            The tuples come in ascending order of k.
        """
        width = train[0].shape[1]
        orders = [generator(seed, "random units", draw).permutation(width) for draw in range(self.draws)]
        for k in sorted({min(k, width) for k in self.k}):
            whole = k == len(self.units_)
            yield "probe", k, self if whole else _OnUnits()._fit_on(self.units_[:k], train, dev, device)
            yield from (("random_units", k, _OnUnits()._fit_on(order[:k], train, dev, device)) for order in orders)

    def weights(self) -> dict[str, np.ndarray]:
        """Return the fitted arrays that a study stores.

        Returns
        -------
        dict of str to ndarray
            It holds the arrays of `LinearProbe.weights` for `probe_`, and `units_` as "units".
        """
        return self.probe_.weights() | {"units": self.units_}

    def summary(self) -> dict[str, Any]:
        """Return the facts about the fit that a study reports, as JSON data.

        Returns
        -------
        dict
            It holds "converged", and the number of units under "complexity".
        """
        return {"converged": self.probe_.converged_, "complexity": {"units": [len(self.units_), None]}}
