"""How the probe does on each label."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from probeline.measures.trial import Result, Trial
from probeline.probes.scores import f1, ratio
from probeline.stats.intervals import ROUNDING, Bootstrap, Estimate, spread_by

LEAST_ROWS = 10  # for an interval
_KEPT_ELSEWHERE = np.zeros(0)  # the probe's own per-item file has the predictions


def f1_scores(trial: Trial, layer: str) -> Iterator[Result]:
    """The macro mean is over the labels of the scored rows."""
    scored = trial.rows["scored"]
    gold, predicted, labels = scored.labels, trial.classes[trial.predicted(layer)], np.unique(scored.labels).tolist()

    def macro(said: np.ndarray) -> np.ndarray:
        return sum((f1(said, gold, label) for label in labels), np.zeros(len(gold))) / len(labels)

    yield Result("macro_f1", macro(predicted), items=_KEPT_ELSEWHERE)
    for baseline, said in trial.stored.under("baselines").items():
        yield Result("macro_f1", macro(trial.classes[said]), {"condition": baseline}, _KEPT_ELSEWHERE)
    bootstrap = trial.once("bootstrap", lambda: Bootstrap(scored.clusters, trial.seed))
    for label in labels:
        said, true = 1.0 * (predicted == label), 1.0 * (gold == label)
        scores = {"f1": (f1(predicted, gold, label), true), "recall": (100 * ratio(said * true, true), true)}
        for metric, (values, rows) in (scores | {"precision": (100 * ratio(said * true, said), said)}).items():
            if count := int(rows.sum()):
                estimate = bootstrap.mean(spread_by(values, trial.widening(layer)), 0, 100)
                if not np.ptp(values) > ROUNDING:  # all right or all wrong: only this label's rows have shown that
                    estimate = Bootstrap(scored.clusters[rows > 0], trial.seed).mean(values[rows > 0], 0, 100)
                if count < LEAST_ROWS:
                    estimate = Estimate(estimate.value)
                yield Result(metric, estimate._replace(n=count), {"group": label})
    if layer == trial.best_layer:
        totals = Counter(gold.tolist())
        for (label, said), count in sorted(Counter(zip(gold.tolist(), predicted.tolist(), strict=True)).items()):
            yield Result("confusion", Estimate(count, n=totals[label]), {"group": label, "versus": said})
