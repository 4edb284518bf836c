"""Scores of predictions, each as one number a row.

Their mean is the score, and their spread is its sampling error to first order, also where the score is no mean of
anything (the delta method). So all scores get their intervals and their paired differences in one way.
"""

import numpy as np
from scipy.stats import rankdata

from probeline.probes.labelled import is_continuous


def main_metric(gold: np.ndarray) -> str:
    return "r2" if is_continuous(gold) else "accuracy"


def main_score(predicted: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """In per cent."""
    if is_continuous(gold):
        return 100 * (1 - ratio(np.square(predicted - gold), np.square(gold - gold.mean())))
    return 100.0 * (predicted == gold)


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """That of their sums; NaN if the second is zero."""
    if not abs(below := denominator.mean()) > 1e-20:
        return np.full(len(numerator), np.nan)
    value = numerator.mean() / below
    return value + (numerator - value * denominator) / below


def pearson(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if not (np.ptp(a) and np.ptp(b)):
        return np.full(len(a), np.nan)
    a, b = ((values - values.mean()) / values.std() for values in (a.astype(float), b.astype(float)))
    r = (a * b).mean()
    return r + a * b - r * (a * a + b * b) / 2


def spearman(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if not (np.ptp(a) and np.ptp(b)):
        return np.full(len(a), np.nan)
    u, v = rankdata(a), rankdata(b)
    r, n = pearson(u, v).mean(), len(a)
    u, v = (u - u.mean()) / n, (v - v.mean()) / n

    def moved(ranks: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """A row also raises the rank of every row above it, and by half that of its equals."""
        level = np.unique(ranks, return_inverse=True)[1]
        sums = np.bincount(level, slopes)
        effect = (sums[::-1].cumsum()[::-1] - sums / 2)[level] / n
        return effect - effect.mean()

    both = u.std() * v.std()
    return pearson(u, v) + moved(u, v / both - r * u / u.var()) + moved(v, u / both - r * v / v.var())


def f1(predicted: np.ndarray, gold: np.ndarray, label: object) -> np.ndarray:
    said, true = 1.0 * (predicted == label), 1.0 * (gold == label)
    return 100 * ratio(2 * said * true, said + true)
