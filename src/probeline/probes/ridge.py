"""The ridge probe. One eigendecomposition serves every penalty."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import clone

from probeline.probes.estimator import Probe, as_fitted
from probeline.probes.holdout import hold_out
from probeline.probes.labelled import Labelled, as_array, checked, encode, is_continuous
from probeline.probes.moments import Moments
from probeline.probes.ridge_settings import Ridge
from probeline.store.stream import Matrix, blocks


class RidgeProbe(Probe):
    """Least squares on standardised features, with the L2 penalty chosen on dev rows.

    It fits the same model as `StandardScaler` followed by `Ridge(alpha=penalty * n)` for float labels, or by
    `RidgeClassifier` for classes. The outputs are `(x - mean_) @ coef_.T + intercept_`.

    Parameters
    ----------
    penalties : sequence of float, default (1000, 100, ..., 0.0001)
        The L2 penalties. The one with the least squared error on dev is kept.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,) or None
        The sorted class labels, or None after a fit on float labels.
    mean_ : ndarray of shape (width,)
        The mean of the training rows.
    coef_ : ndarray of shape (outputs, width)
        The weights, in the units of `x`. There is an output for each class, or a single one for float labels.
    intercept_ : ndarray of shape (outputs,)
        The outputs for the mean row.
    penalty_ : float
        The penalty that was chosen.
    n_features_in_ : int
        The width of the training rows.

    Examples
    --------
    >>> import numpy as np
    >>> from probeline.api import RidgeProbe
    >>> x = np.random.default_rng(0).normal(size=(400, 5))
    >>> y = 2 * x[:, 3] + 1  # floats, so this is regression
    >>> probe = RidgeProbe().fit(x[:300], y[:300])
    >>> probe.score(x[300:], y[300:]) > 0.95
    True
    >>> round(float(probe.coef_[0, 3]), 2)
    2.0
    """

    streams = Ridge.streams

    def __init__(self, penalties: Sequence[float] = tuple(Ridge().penalties)) -> None:
        self.penalties = penalties

    def fit(
        self, x: Matrix, y: np.ndarray, dev: Labelled | None = None, device: str = "cpu", groups: Any = None
    ) -> Self:
        """Choose the penalty and fit the probe.

        Parameters
        ----------
        x : array-like or Stream of shape (n, width)
            The activations, one row for each example. A stream from `Dump.stream` stays on disk.
        y : array-like of shape (n,)
            The label of each row. Integers and strings are classes, and floats are a continuous quantity.
        dev : tuple of arrays of shapes (m, width) and (m,), optional
            The rows and labels that choose the penalty. Without them, about 15% of `x` is held out for the choice, and
            the probe is then fitted on all of `x`.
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
        """Return the centred regression targets, (n, outputs). A class is coded as +1 against −1."""
        return (y[:, None] if self.classes_ is None else 2.0 * (y[:, None] == self.classes_) - 1) - self.intercept_

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        """Compute a score for each class. The highest is the prediction.

        Parameters
        ----------
        x : array-like of shape (n, width)
            The activations, one row for each example.

        Returns
        -------
        ndarray of shape (n, classes)
            The columns follow `classes_`, also for two classes. For float labels, the one column is the value.
        """
        return (as_fitted(self, as_array(x)) - self.mean_) @ self.coef_.T + self.intercept_

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Predict the label of each row.

        Parameters
        ----------
        x : array-like of shape (n, width)
            The activations, one row for each example.

        Returns
        -------
        ndarray of shape (n,)
            The predicted class of each row, or its value after a fit on float labels.
        """
        outputs = self.decision_function(x)
        return outputs[:, 0] if self.classes_ is None else self.classes_[outputs.argmax(axis=1)]

    def weights(self) -> dict[str, np.ndarray]:
        """Return the fitted arrays that a study stores.

        Returns
        -------
        dict of str to ndarray
            The keys "mean", "coef", "intercept" and "classes" hold the attributes of those names. A fit on float labels
            has no "classes".
        """
        arrays = {"mean": self.mean_, "coef": self.coef_, "intercept": self.intercept_}
        return arrays if self.classes_ is None else arrays | {"classes": self.classes_}

    def summary(self) -> dict[str, Any]:
        """Return the facts about the fit that a study reports, as JSON data.

        Returns
        -------
        dict
            It holds "penalty", and "weakest_penalty", which is true if the weakest of several penalties was chosen.
        """
        weakest = len(self.penalties) > 1 and self.penalty_ == min(self.penalties)
        return {"penalty": self.penalty_, "weakest_penalty": weakest}
