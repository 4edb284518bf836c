"""Warn where a study's data are too few for a verdict of use, as far as the labels show before any model runs."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, chain, takewhile

from probeline.behaviours.word_prediction_settings import WordPrediction
from probeline.corpus.annotation import Annotation
from probeline.corpus.choices import chosen_words
from probeline.corpus.concept import At
from probeline.corpus.labels import word_labels
from probeline.kinds.amnesic.config import AmnesicExperiment
from probeline.kinds.amnesic.table_job import AmnesicTableJob
from probeline.kinds.amnesic.verdict.thresholds import LEAST_CLUSTERS, LEAST_ITEMS, LEAST_MINORITY
from probeline.store.records import read_json

ROWS_TO_FIT = 1000  # below about this, an erasure of several hundred dimensions seldom carries over to other rows


def _capped(annotation: Annotation, cap: int | None) -> range:
    """Return the sentences within a cap. The cap counts pieces, so it keeps at most as many words."""
    totals = accumulate(map(len, annotation["words"]))
    return range(sum(1 for _ in takewhile(lambda total: total <= (cap or math.inf), totals)))


def _labels(annotation: Annotation, sentences: range, property: str, whole: bool) -> dict[int, list[str]]:
    found = {
        sentence: [*filter(None, word_labels(annotation, sentence, property)[: 1 if whole else None])]
        for sentence in sentences
    }
    return {sentence: labels for sentence, labels in found.items() if labels}


def _counts_at(annotation: Annotation, sentences: range, property: str, at: At) -> Counter[str]:
    chosen = (
        (word_labels(annotation, sentence, property), chosen_words(annotation, sentence, at)) for sentence in sentences
    )
    return Counter(filter(None, (labels[word] for labels, words in chosen for word in words)))


def size_warnings(name: str, job: AmnesicTableJob) -> Iterator[str]:
    """Yield warnings about too little data for the experiment `name`, whose table `job` makes."""
    experiment = job.experiment

    def opened(dataset: str, split: str) -> tuple[Annotation, range, float]:
        annotation, config = read_json(job.labels[dataset][split], "labels"), job.datasets[dataset]["config"]
        masked = config.get("max_masked_rows", {}).get(split) if experiment.views == ["masked"] else None
        return annotation, _capped(annotation, config.get("max_tokens", {}).get(split)), masked or math.inf

    for dataset, (scored_on, split) in job.scored.items():
        training, scored = opened(dataset, "train"), opened(scored_on, split)
        for property in experiment.properties:
            continuous = property in (job.datasets[dataset]["config"].get("continuous") or [])
            for warning in (
                *_of_training(experiment, property, continuous, *training),
                *_of_scored(experiment, property, *scored),
            ):
                yield f"warning: experiment {name}, {property} on {dataset}: {warning}"


def _of_training(
    experiment: AmnesicExperiment,
    property: str,
    continuous: bool,
    annotation: Annotation,
    sentences: range,
    most: float,
) -> Iterator[str]:
    counts = Counter(chain(*_labels(annotation, sentences, property, experiment.rows == "sentence").values()))
    if experiment.fit_at:
        counts = min((_counts_at(annotation, sentences, property, at) for at in experiment.at or []), key=Counter.total)
    rows = min(counts.total(), most)
    if (fitted := round(rows * (1 - experiment.held_back))) < ROWS_TO_FIT:
        yield f"the eraser is fitted on about {fitted:,} rows. With fewer than {ROWS_TO_FIT:,}, it may fail its test."
    minority = round(rows * experiment.held_back * (1 - max(counts.values(), default=0) / (counts.total() or 1)))
    if minority < LEAST_MINORITY and not continuous:
        yield (
            f'about {minority} held-back rows are outside the commonest class. "Not encoded" needs {LEAST_MINORITY}, '
            "so use more training data if that is a likely answer."
        )


def _of_scored(
    experiment: AmnesicExperiment, property: str, annotation: Annotation, sentences: range, most: float
) -> Iterator[str]:
    sizes = dict.fromkeys(sentences, 1)
    if isinstance(experiment.behaviour, WordPrediction):
        carriers = _labels(annotation, sentences, property, False) or {
            sentence: annotation["words"][sentence] for sentence in sentences
        }
        sizes = {sentence: len(words) for sentence, words in carriers.items()}
    items, units = min(sum(sizes.values()), most), len({annotation["clusters"][sentence] for sentence in sizes})
    needed = math.ceil(300 / experiment.least_drop) if experiment.least_drop else 0  # the rule of three
    if items < LEAST_ITEMS or units < LEAST_CLUSTERS:
        yield (
            f"about {items} items from {units} sentences or groups are scored. Any verdict on use needs {LEAST_ITEMS} "
            f"from {LEAST_CLUSTERS}, so score more text."
        )
    elif units <= needed:
        yield (
            f'{units} sentences or groups are scored. "Used" can come out, but "no evidence of use" may need over '
            f"{needed}, to exclude a drop of {experiment.least_drop:g} points."
        )
