"""Scores of predictions, each as one number a row.

The mean of these numbers is the score, and their spread gives its sampling error to first order (the delta method),
even for a score that is not a mean. So intervals and paired differences are computed alike for all scores.
"""

import numpy as np
from scipy.stats import rankdata

from probeline.probes.labelled import is_continuous


def main_metric(gold: np.ndarray) -> str:
    return "r2" if is_continuous(gold) else "accuracy"


def main_score(predicted: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Accuracy, or R² for continuous labels, in per cent."""
    if is_continuous(gold):
        return 100 * (1 - ratio(np.square(predicted - gold), np.square(gold - gold.mean())))
    return 100.0 * (predicted == gold)


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The ratio of the two sums, as one number for each row. NaN if the denominator's sum is zero."""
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
        """Each row's effect through other rows' ranks: it raises those above it by one, and its ties by a half."""
        level = np.unique(ranks, return_inverse=True)[1]
        sums = np.bincount(level, slopes)
        effect = (sums[::-1].cumsum()[::-1] - sums / 2)[level] / n
        return effect - effect.mean()

    both = u.std() * v.std()
    return pearson(u, v) + moved(u, v / both - r * u / u.var()) + moved(v, u / both - r * v / v.var())


def f1(predicted: np.ndarray, gold: np.ndarray, label: object) -> np.ndarray:
    said, true = 1.0 * (predicted == label), 1.0 * (gold == label)
    return 100 * ratio(2 * said * true, said + true)
