"""Open the stored splits of a dataset in the roles that they have for a fit."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from probeline.corpus.annotation import Annotation
from probeline.corpus.concept import Concept
from probeline.corpus.division import NO_TEXTS, Division, divide, texts_of, without_tuned
from probeline.corpus.extracts import Extract
from probeline.store.records import read_json


def texts_in(files: Iterable[Path]) -> np.ndarray:
    """The `text_id`s of all sentences in some labels files."""
    return np.concatenate([NO_TEXTS, *(texts_of(read_json(file, "labels")) for file in files)])


def read_labels(file: Path, extract: Extract | None) -> Annotation:
    annotation = read_json(file, "labels")
    return extract.of_labels(annotation) if extract else annotation


def open_division(
    labels: Mapping[str, Path],
    seen: Sequence[Path],
    concept: Concept,
    score_seen: bool,
    tuned_on: Sequence[Path] = (),
    extract: Extract | None = None,
) -> Division:
    """Open the splits, from each split's `labels` file, and the labels files that other fits have `seen`.

    A job that scores training rows too names the files that its model was `tuned_on`, whose texts then leave training.
    """
    # Under `apply_to`, any split of another dataset can serve as test.
    splits: dict[str, Annotation] = {
        split: read_labels(path, extract) | {"split": split} for split, path in labels.items()
    }
    division = divide(splits, texts_in(seen), score_seen, None if concept.continuous else concept.property)
    if tuned_on:
        division["train"] = without_tuned(division["train"], texts_in(tuned_on))
    return division
