"""A probe of two classes as a monitor: how well its scores rank, flag and predict (docs/probing.md, "Monitors")."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

from probeline.stats.intervals import ROUNDING, Bootstrap, Estimate, spread_by, t_interval
from probeline.stats.measure import mean_of

BINS = 10


def positive_class(classes: np.ndarray, property: str) -> int | None:
    """The place of the class that is watched for: that of `upos=NOUN`, or else the later. None unless there are two."""
    if len(classes) != 2 or classes.dtype.kind == "f":
        return None
    return int(classes[0] != property.partition("=")[2])


def negatives_needed(rate: float) -> int:
    return math.ceil(100 / rate - 1e-9) - 1


def threshold_for(negatives: np.ndarray, rate: float) -> float | None:
    """The lowest of these scores that a new negative exceeds with a chance of at most `rate` per cent, if any does."""
    rank = math.floor(rate / 100 * (len(negatives) + 1) + 1e-9)
    return float(np.sort(negatives)[-rank]) if rank else None


def auroc(scores: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """AUROC in per cent as one number for each row, from the share of the other class that it ranks right (DeLong)."""
    ranks, values = rankdata(scores), np.empty(len(scores))
    for members in (is_positive, ~is_positive):
        below = (ranks[members] - rankdata(scores[members])) / (~members).sum()
        right = below if members is is_positive else 1 - below
        values[members] = right.mean() + (right - right.mean()) / members.mean()
    return 100 * values


class Watched(NamedTuple):
    """The scored rows of a task with two classes."""

    labels: np.ndarray
    clusters: np.ndarray
    classes: np.ndarray
    positive: int
    """The place in `classes` of the one that is watched for."""
    bootstrap: Bootstrap
    """That of all the rows."""
    seed: int
    folds: np.ndarray | None = None

    def _of_class(self, is_positive: bool) -> np.ndarray:
        return self.labels == self.classes[self.positive if is_positive else 1 - self.positive]

    def _mean(self, values: np.ndarray, rows: np.ndarray, *limits: float) -> Estimate:
        return (self.bootstrap if rows.all() else Bootstrap(self.clusters[rows], self.seed)).mean(values[rows], *limits)

    def auroc(self, scores: np.ndarray, widening: float = 1) -> Iterator[tuple[str, Estimate]]:
        """Only rows of one fold are compared, since each fold's probe has a scale of its own."""
        positives, negatives, values = self._of_class(True), self._of_class(False), np.full(len(scores), np.nan)
        for fold in [True] if self.folds is None else (self.folds == fold for fold in np.unique(self.folds)):
            if (fold & positives).any() and (fold & negatives).any():
                rows = fold & (positives | negatives)
                values[rows] = auroc(scores[rows], positives[rows])
        if not (rows := np.isfinite(values)).any():
            return
        rarer = min(rows & positives, rows & negatives, key=lambda members: len(np.unique(self.clusters[members])))
        found, units = (
            mean_of(spread_by(values[rows], widening), self.clusters[rows]),
            len(np.unique(self.clusters[rarer])),
        )
        if units < 2 or not (error := found.uncertain.error) > ROUNDING:  # all pairs agree, as far as that class shows
            yield "auroc", self._mean(np.full(len(scores), found.value), rarer, 0, 100)._replace(n=found.n)
            return
        share = float(np.clip(found.value / 100, 1e-9, 1 - 1e-9))  # the interval is symmetric on the scale of log odds
        odds = t_interval(logit(share), error / 100 / (share * (1 - share)), min(found.freedom, units - 1))
        yield "auroc", Estimate(found.value, 100 * expit(odds.low), 100 * expit(odds.high), found.n)

    def flagging(self, scores: np.ndarray, threshold: float) -> Iterator[tuple[str, Estimate]]:
        for metric, is_positive in (("recall_at_fpr", True), ("false_positive_rate", False)):
            if (rows := self._of_class(is_positive)).any():
                yield metric, self._mean(100.0 * (scores > threshold), rows, 0, 100)

    def calibration(self, bits: np.ndarray) -> Iterator[tuple[str, Estimate]]:
        """`bits` are the code lengths of the rows' own labels."""
        positives, rows = self._of_class(True), self._of_class(True) | self._of_class(False)
        if not rows.any():
            return
        said = np.where(positives, 2.0**-bits, 1 - 2.0**-bits)
        yield "brier", self._mean(np.square(said - positives), rows, 0, 1)
        bins = np.minimum(said * BINS, BINS - 1).astype(int)
        gaps = (100 * (said - positives) * (bins == np.arange(BINS)[:, None]))[:, rows]
        yield "calibration_error", Bootstrap(self.clusters[rows], self.seed).absolute_sum(gaps).clip(0, 100)

    def monitoring(
        self, scores: np.ndarray, negatives: np.ndarray, bits: np.ndarray | None, rate: float
    ) -> Iterator[tuple[str, Estimate]]:
        """`negatives` are the scores of dev's negative rows, which fix the threshold."""
        if (threshold := threshold_for(negatives, rate)) is not None:
            yield from self.flagging(scores, threshold)
        if bits is not None:
            yield from self.calibration(bits)


def threshold_note(negatives: int, rate: float) -> Iterator[str]:
    if negatives < negatives_needed(rate):
        yield (
            f"there is no recall at {rate:g}% false positives. Its threshold needs {negatives_needed(rate):,} negative "
            f"dev rows, and there are {negatives:,}. Give dev a larger share, or raise `false_positive_rate`."
        )
