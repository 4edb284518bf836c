"""A probe and a measure of a user's own, as docs/probing.md shows them."""

import numpy as np


class Vote:
    """The commonest label of the k training rows that are nearest by cosine."""

    def __init__(self, k=5):
        self.k = k

    def fit(self, x, y):
        self.x, self.y = x / np.linalg.norm(x, axis=1, keepdims=True), y
        return self

    def predict(self, x):
        nearest = (np.argsort(self.x @ row)[-self.k :] for row in x)
        return np.array([np.bincount(self.y[rows]).argmax() for rows in nearest])


def margin(trial, layer):
    """The probability of the probe's first choice minus that of its second."""
    x, y = trial.x(layer), trial.y
    probe = trial.fit((x["train"], y["train"]), (x["dev"], y["dev"]))
    if hasattr(probe, "predict_proba"):
        second, first = np.sort(probe.predict_proba(x["scored"]))[:, -2:].T
        yield "margin", first - second
