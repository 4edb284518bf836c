"""The difference of class means."""

from typing import Any, Self

import numpy as np

from probeline.probes.estimator import Classifier, as_fitted
from probeline.probes.labelled import as_array, checked, encode


class MeanDifferenceProbe(Classifier):
    """A probe that predicts the class with the nearest mean. It has no parameters.

    The rule is written as the logits `(x - mean_) @ coef_.T + intercept_`.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The sorted class labels.
    mean_ : ndarray of shape (width,)
        The mean of the training rows.
    coef_ : ndarray of shape (classes, width)
        The mean of each class, minus `mean_`.
    intercept_ : ndarray of shape (classes,)
        Minus half the squared norm of each row of `coef_`.
    n_features_in_ : int
        The width of the training rows.

    Examples
    --------
    >>> import numpy as np
    >>> from probeline.api import MeanDifferenceProbe
    >>> x = np.random.default_rng(0).normal(size=(400, 5))
    >>> y = np.arange(400) % 2
    >>> x[:, 3] += 6 * y  # unit 3 holds the class
    >>> probe = MeanDifferenceProbe().fit(x[:300], y[:300])
    >>> probe.score(x[300:], y[300:]) > 0.95
    True
    >>> int((probe.coef_[1] - probe.coef_[0]).argmax())
    3
    """

    def fit(self, x: np.ndarray, y: np.ndarray, groups: Any = None) -> Self:
        """Compute the mean of each class.

        Parameters
        ----------
        x : array-like of shape (n, width)
            The activations, one row for each example.
        y : array-like of shape (n,)
            The class of each row. Every distinct value is a class, even a float.
        groups : array-like of shape (n,), optional
            It is ignored, since this probe holds no rows out. It is accepted so that all probes can be called alike.

        Returns
        -------
        self
            The fitted probe.
        """
        x, y, _ = checked(x, y, None)
        self.classes_, codes = encode(x, y)
        self.mean_ = x.mean(axis=0, dtype=np.float64).astype(np.float32)
        means = [x[codes == code].mean(axis=0, dtype=np.float64) for code in range(len(self.classes_))]
        self.coef_ = (np.stack(means) - self.mean_).astype(np.float32)
        self.intercept_ = -np.square(self.coef_).sum(axis=1) / 2
        self.n_features_in_ = x.shape[1]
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
        return (as_fitted(self, as_array(x)) - self.mean_) @ self.coef_.T + self.intercept_

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Predict the class with the nearest mean.

        Parameters
        ----------
        x : array-like of shape (n, width)
            The activations, one row for each example.

        Returns
        -------
        ndarray of shape (n,)
            The predicted class of each row.
        """
        logits = self.decision_function(x)
        return self.classes_[logits.argmax(axis=1)]

    def weights(self) -> dict[str, np.ndarray]:
        """Return the fitted arrays that a study stores.

        Returns
        -------
        dict of str to ndarray
            The keys "mean", "coef", "intercept" and "classes" hold the attributes of those names.
        """
        return {"mean": self.mean_, "coef": self.coef_, "intercept": self.intercept_, "classes": self.classes_}
