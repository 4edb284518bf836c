"""The rest of what docs/probing.md promises to a user's own probe and measure."""

import numpy as np


class Frequencies:
    """Always the commonest label. It names all that `fit` may ask for, and has both optional methods."""

    def fit(self, x, y, dev, seed, device):
        assert len(dev[0]) == len(dev[1]) and seed is not None and str(device)
        self.classes, counts = np.unique(y, return_counts=True)
        self.shares = counts / counts.sum()
        return self

    def predict(self, x):
        return np.full(len(x), self.classes[self.shares.argmax()])

    def predict_proba(self, x):
        return np.tile(self.shares, (len(x), 1))

    def weights(self):
        return {"shares": self.shares}


def sizes(trial, layer, unit):
    """The number of scored rows, in units, after a look at all that a trial has."""
    for role in ("train", "dev", "scored"):
        rows = trial.rows[role]
        assert len(trial.x(layer)[role]) == len(trial.y[role]) == len(rows.forms) == len(rows.clusters)
    assert "NOUN" in trial.classes and trial.seed is not None and callable(trial.bits)
    yield "scored_rows", len(trial.predicted(layer)) / unit, {"step": unit}
