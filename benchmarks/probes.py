"""Linear probes and their control tasks against scikit-learn, at one penalty, on standardised features."""

from typing import Any

import numpy as np
from inputs import labels, rows
from race import DEVICE, OURS, race, require
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

from probeline.probes.baselines import control_task
from probeline.probes.linear import LinearProbe
from probeline.probes.ridge import RidgeProbe

LAYERS, PROPERTIES = ("1", "6", "12"), ("upos", "xpos", "deprel")
PENALTY = 1e-3  # the one that dev chooses most often on this treebank


def logistic() -> None:
    words = labels("train", "form").tolist()
    tasks = [(y := labels("train", name), control_task(words, y, 0)) for name in PROPERTIES]

    def ours() -> list[Any]:
        fits = [
            LinearProbe([PENALTY]).fit(x, y, control=control, device=DEVICE)
            for x in (rows("train", layer) for layer in LAYERS)
            for y, control in tasks
        ]
        return [one for fit in fits for one in (fit, fit.control_)]

    def theirs() -> list[Any]:
        return [
            LogisticRegression(C=1 / (PENALTY * len(x)), max_iter=10_000).fit(x, y)
            for x in (StandardScaler().fit_transform(rows("train", layer)) for layer in LAYERS)
            for pair in tasks
            for y in pair
        ]

    title = f"Linear probes: layers {', '.join(LAYERS)}; {', '.join(PROPERTIES)} and their control tasks"
    own, others = map(iter, race(title, {OURS: ours, "LogisticRegression": theirs}).values())
    gaps, iterations = [], []
    for x in (rows("train", layer) for layer in LAYERS):
        scaler = StandardScaler().fit(x)
        z = scaler.transform(x)
        for y in (y for pair in tasks for y in pair):
            a, b = next(own), next(others)
            losses = [
                log_loss(y, p) + PENALTY / 2 * np.square(weights).sum()
                for p, weights in ((a.predict_proba(x), a.coef_ * scaler.scale_), (b.predict_proba(z), b.coef_))
            ]
            gaps.append(100 * (losses[0] / losses[1] - 1))
            iterations.append(b.n_iter_[0])
    print(f"  scikit-learn takes {min(iterations)} to {max(iterations)} iterations")
    require("the most that our loss is above theirs, in per cent", max(gaps), 0.5)


def ridge() -> None:
    x, y, dev = rows("train", "6"), labels("train", "upos"), (rows("dev", "6"), labels("dev", "upos"))
    penalties = (1, 0.1, 0.01)

    def theirs() -> dict[float, np.ndarray]:
        z, held = (scaler := StandardScaler()).fit_transform(x), scaler.transform(dev[0])
        return {penalty: RidgeClassifier(penalty * len(x)).fit(z, y).predict(held) for penalty in penalties}

    sides = {OURS: lambda: RidgeProbe(penalties).fit(x, y, dev, DEVICE), "RidgeClassifier": theirs}
    own, other = race("A ridge probe with three penalties", sides).values()
    require("predictions that differ, in per cent", 100 * np.mean(own.predict(dev[0]) != other[own.penalty_]), 0.1)


if __name__ == "__main__":
    ridge()
    logistic()
