"""Scored rows as a sample of sentences: a mean over them becomes a table row with its interval."""

from collections.abc import Mapping
from copy import copy

import numpy as np

from probeline.kinds.shared.cell import Cell
from probeline.measures.metric import Metric
from probeline.stats.intervals import Bootstrap, spread_by
from probeline.stats.measure import mean_of
from probeline.stats.scales import MEASURES, SHARE

_DIFFERENCE, _CORRELATION, _OPEN = (-100, 100), (-1, 1), (-np.inf, np.inf)
_LIMITS: dict[str, tuple[float, float]] = {name: scale.limits for name, scale in MEASURES.items()}
_LIMITS |= dict.fromkeys(("f1", "precision", "recall", "hypervolume"), SHARE)
_LIMITS |= dict.fromkeys(("uas", "uas_with_root", "head_uas", "relation_uas"), SHARE)
_LIMITS |= dict.fromkeys(("pearson", "spearman", "distance_spearman", "depth_spearman"), _CORRELATION)
_LIMITS["layer_gain"] = _DIFFERENCE
_DETAILS = ("step", "train_dataset", "versus", "position")


class Sample:
    def __init__(
        self,
        cell: Cell,
        clusters: np.ndarray,
        rows: np.ndarray | None = None,
        metrics: Mapping[str, Metric] | None = None,
    ) -> None:
        """`rows` identifies the rows, so that runs can be compared on which ones a probe gets right.

        `metrics` are those that a measure declares itself.
        """
        self._limits = _LIMITS | {name: metric.limits for name, metric in (metrics or {}).items()}
        self._cell, self._clusters, self._rows = cell, clusters, rows
        self.bootstrap = Bootstrap(clusters, cell.seed)
        self._widening = 1.0

    def widened(self, factor: float) -> "Sample":
        """The same sample, with standard errors that are larger by `factor`."""
        wider = copy(self)
        wider._widening = factor
        return wider

    def add(self, metric: str, values: np.ndarray, bounded: bool = True, /, **key: str) -> None:
        """Add the mean of `values`, whose shape is (rows,) or (draws, rows). An undefined score gets no table row."""
        if not np.isfinite(values).all():
            return
        spread = spread_by(values, self._widening)
        self._cell.add(
            metric, self.bootstrap.mean(spread, *self._limits.get(metric, _OPEN) if bounded else _OPEN), **key
        )
        if metric in MEASURES and key.get("condition") == "probe" and not any(map(key.get, _DETAILS)):
            measure = mean_of(np.atleast_2d(spread).mean(axis=0), self._clusters)
            if metric == "accuracy" and self._rows is not None:
                measure = measure.judging(self._rows, values.ravel() > 0)
            self._cell.keep(measure)
