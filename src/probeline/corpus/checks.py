"""Refuse an experiment that its corpus cannot serve, before any heavy job."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from probeline import limits
from probeline.corpus.annotation import Annotation
from probeline.corpus.choices import varying_sentence
from probeline.corpus.labels import word_labels
from probeline.corpus.numbers import MISSING, is_number
from probeline.errors import Lacking, ProbelineError, suggest

LEAST_ROWS = 10  # of a class in training; fewer do not fill an eraser's fit and the folds that test it
MANY_CLASSES = 500


def labels_by_sentence(annotation: Annotation, property: str, by_sentence: bool = False) -> list[list[str]]:
    """Return the labels of each sentence's rows."""
    per_sentence = (word_labels(annotation, sentence, property) for sentence in range(len(annotation["words"])))
    return [[label for label in labels[: 1 if by_sentence else None] if label] for labels in per_sentence]


def require_present(annotation: Annotation, property: str, where: str) -> None:
    if not any(labels_by_sentence(annotation, property)):
        present = {name for labels in annotation["labels"] for name, column in labels.items() if any(column)}
        advice = suggest(property.partition("=")[0], sorted(present)) if present else "The file has no labels at all."
        if present and all(map(str.isdecimal, present)):
            advice += f" Or name the columns in the dataset, as in `columns: {{{property}: {min(present)}}}`."
        raise Lacking(f"no {where} word has the property '{property}'. {advice}")
    name, equals, wanted = property.partition("=")
    known = {label for labels in labels_by_sentence(annotation, name) for label in labels}
    if equals and known and wanted not in known:
        raise Lacking(f"no {where} word has '{wanted}' as its {name}. {suggest(wanted, sorted(known))}")


def check_property(
    annotations: dict[str, Annotation],
    property: str,
    quantities: Sequence[str] = (),
    by_sentence: bool = False,
) -> None:
    """`annotations` holds each split that the experiment reads. `quantities` is the dataset's `continuous`."""
    for name in (property, *quantities):
        require_present(annotations["train"], name, "training")
    continuous = property in quantities
    labels = {split: labels_by_sentence(annotation, property, by_sentence) for split, annotation in annotations.items()}
    _require_single_labels(annotations["train"], property)
    if by_sentence:
        require_sentence_labels(annotations["train"], property)
    counts = {
        split: Counter(label for row_labels in sentences for label in row_labels) for split, sentences in labels.items()
    }
    check_labels(counts, property, continuous)


def tiny_class_warning(counts: Mapping[str, int], property: str) -> str | None:
    """`counts` holds the training rows of each class."""
    tiny = sum(count < LEAST_ROWS for count in counts.values())
    if tiny < max(MANY_CLASSES, len(counts) / 2):
        return None
    return (
        f"'{property}' has {len(counts):,} classes, and {tiny:,} of them have fewer than {LEAST_ROWS} training rows. "
        "Each fit will be slow, and can learn little of those. If the column is an id or a number, it is no class; "
        "otherwise merge or drop classes with the dataset's `labels`."
    )


def check_labels(counts: Mapping[str, Collection[str]], property: str, continuous: bool) -> None:
    """`counts` holds each split's labels, as a Counter or once for each row."""
    distinct = {split: set(labels) for split, labels in counts.items()}
    if len(distinct["train"]) == 1:
        raise Lacking(
            f"the property '{property}' has one class in training ('{next(iter(distinct['train']))}'), "
            "so there is nothing to predict. Remove it from `properties`."
        )
    if continuous:
        return
    values = {label.replace(",", ".") for label in distinct["train"] if label.lower() not in MISSING}
    if all(map(is_number, values)) and sum(not float(value).is_integer() for value in values) > 10:
        raise ProbelineError(
            f"'{property}' holds {len(values)} different numbers, each of which would be a class. "
            f"Add `continuous: [{property}]` to the dataset."
        )
    _require_clear_numbers(set[str]().union(*distinct.values()), property)
    if len(distinct["train"]) > limits.CLASSES:
        raise ProbelineError(
            f"'{property}' has {len(distinct['train']):,} classes, and the limit is {limits.CLASSES:,}. "
            "Merge or drop some with the dataset's `labels`."
        )
    if warning := tiny_class_warning(Counter(counts["train"]), property):
        print(f"warning: {warning}", file=sys.stderr)
    for split, labels in distinct.items():
        # A part of training stands in for a small dev that happens to share no label.
        is_replaced = split == "dev" and len(counts) > 2 and Counter(counts[split]).total() < LEAST_ROWS
        if not (labels & distinct["train"] or is_replaced):
            fix = ", or write `split: dev`" * (split == "test")
            raise Lacking(
                f"no {split} word has a training label of '{property}'. Use splits that share their labels{fix}."
            )


def _require_clear_numbers(labels: set[str], property: str) -> None:
    """Only the user can tell whether 1.1 and 1.10 are one number or two codes, and whether NA is a class or a gap."""
    given, spellings = sorted(label for label in labels if label.lower() not in MISSING), dict[float, str]()
    if not (given and all(is_number(label.replace(",", ".")) for label in given)):
        return
    if absent := sorted(label for label in labels if label.lower() in MISSING - {"none", "_"}):
        raise ProbelineError(
            f"'{absent[0]}' would be a class of '{property}', whose other labels are numbers. If it marks a missing "
            f"value, give the dataset `labels: {{{property}: {{drop: ['{absent[0]}']}}}}`. If not, `map` it to a name."
        )
    for label in given:
        if (first := spellings.setdefault(float(label.replace(",", ".")), label)) != label:
            raise ProbelineError(
                f"'{first}' and '{label}' are the same number, and would be two classes of '{property}'. To join them, "
                f"give the dataset `labels: {{{property}: {{map: {{'{label}': '{first}'}}}}}}`. If they are two codes, "
                "map one to a name."
            )


def _require_single_labels(annotation: Annotation, property: str) -> None:
    """Labels that grow with the sentence are lists of word labels, which the reader could not match with its words."""
    sizes = [
        (len(re.split(r"[ ,]+", labels[0])), len(words), labels[0])
        for labels, words in zip(labels_by_sentence(annotation, property), annotation["words"], strict=True)
        if len(set(labels)) == 1 and len(words) > 1
    ]
    near = [size for size in sizes if size[0] > 1 and abs(size[0] - size[1]) <= max(1, size[1] / 4)]
    if len(near) > 0.7 * len(annotation["words"]):
        raise ProbelineError(
            f"'{property}' was read as one label of each text, such as '{near[0][2][:40]}' for {near[0][1]} words. "
            "If it lists word labels, name the text's column as `words`, and give each word one. "
            "If not, shorten it with `labels`."
        )


def require_sentence_labels(annotation: Annotation, property: str) -> None:
    if (sentence := varying_sentence(annotation, property)) is not None:
        raise ProbelineError(
            f"'{property}' differs between the words of '{' '.join(annotation['words'][sentence])[:60]}', so a "
            "sentence has no one label. Name a column that describes the whole text, or change `rows`."
        )
