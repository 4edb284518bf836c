"""Refuse an experiment that its corpus cannot serve, before any heavy job."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from probeline import limits
from probeline.corpus.numbers import MISSING, is_number
from probeline.corpus.sentence import Annotation
from probeline.errors import Lacking, ProbelineError, suggest
from probeline.experiments.choices import chosen_words, class_numbers, varying_sentence
from probeline.experiments.labels import word_labels

LEAST_ROWS = 10  # of a class in training; fewer do not fill an eraser's fit and the folds that test it
MANY_CLASSES = 500


def _labels(annotation: Annotation, property: str, by_sentence: bool = False) -> list[list[str]]:
    """Those of each sentence's rows."""
    own = (word_labels(annotation, sentence, property) for sentence in range(len(annotation["words"])))
    return [[label for label in labels[: 1 if by_sentence else None] if label] for labels in own]


def require_present(annotation: Annotation, property: str, where: str) -> None:
    if not any(_labels(annotation, property)):
        present = {name for labels in annotation["labels"] for name, own in labels.items() if any(own)}
        advice = suggest(property.partition("=")[0], sorted(present)) if present else "The file has no labels at all."
        if present and all(map(str.isdecimal, present)):
            advice += f" Or name the columns in the dataset, as in `columns: {{{property}: {min(present)}}}`."
        raise Lacking(f"no {where} word has the property '{property}'. {advice}")
    name, equals, wanted = property.partition("=")
    known = {label for labels in _labels(annotation, name) for label in labels}
    if equals and known and wanted not in known:
        raise Lacking(f"no {where} word has '{wanted}' as its {name}. {suggest(wanted, sorted(known))}")


def check_property(
    annotations: dict[str, Annotation],
    property: str,
    quantities: Sequence[str] = (),
    by_sentence: bool = False,
    erasure: dict[str, Any] | None = None,
) -> None:
    """`annotations` holds each split that the experiment reads. `quantities` is the dataset's `continuous`.

    `erasure` holds an amnesic experiment's `given`, and as `classes` what `_check_rarity` takes.
    """
    for name in (property, *quantities):
        require_present(annotations["train"], name, "training")
    continuous = property in quantities
    labels = {split: _labels(annotation, property, by_sentence) for split, annotation in annotations.items()}
    _require_single_labels(annotations["train"], property)
    if by_sentence:
        _require_sentence_labels(annotations["train"], property)
    counts = {split: Counter(label for own in sentences for label in own) for split, sentences in labels.items()}
    check_labels(counts, property, continuous)
    if erasure and erasure["given"]:
        _check_strata(annotations["train"], property, erasure["given"], by_sentence)
    if erasure and not continuous:
        _check_rarity(annotations["train"], labels["train"], property, **erasure["classes"])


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
    own = {label.replace(",", ".") for label in distinct["train"] if label.lower() not in MISSING}
    if all(map(is_number, own)) and sum(not float(one).is_integer() for one in own) > 10:
        raise ProbelineError(
            f"'{property}' holds {len(own)} different numbers, each of which would be a class. "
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
        is_replaced = split == "dev" and "test" in counts and Counter(counts[split]).total() < LEAST_ROWS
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
        for labels, words in zip(_labels(annotation, property), annotation["words"], strict=True)
        if len(set(labels)) == 1 and len(words) > 1
    ]
    near = [one for one in sizes if one[0] > 1 and abs(one[0] - one[1]) <= max(1, one[1] / 4)]
    if len(near) > 0.7 * len(annotation["words"]):
        raise ProbelineError(
            f"'{property}' was read as one label of each text, such as '{near[0][2][:40]}' for {near[0][1]} words. "
            "If it lists word labels, name the text's column as `words`, and give each word one. "
            "If not, shorten it with `labels`."
        )


def _require_sentence_labels(annotation: Annotation, property: str) -> None:
    if (sentence := varying_sentence(annotation, property)) is not None:
        raise ProbelineError(
            f"'{property}' differs between the words of '{' '.join(annotation['words'][sentence])[:60]}', so a "
            "sentence has no one label. Name a column that describes the whole text, or change `rows`."
        )


def _check_strata(annotation: Annotation, property: str, given: str, by_sentence: bool) -> None:
    require_present(annotation, given, "training")
    if by_sentence:
        _require_sentence_labels(annotation, given)
    strata: dict[str | None, Counter[str]] = defaultdict(Counter)
    for sentence in range(len(annotation["words"])):
        own = (word_labels(annotation, sentence, name)[: 1 if by_sentence else None] for name in (property, given))
        for label, stratum in zip(*own, strict=True):
            strata[stratum].update([label] if label else [])
    if sum(counts.total() - max(counts.values(), default=0) for counts in strata.values()) < LEAST_ROWS:
        raise ProbelineError(
            f"'{given}' all but decides '{property}', so nothing is left to erase within its strata. Change `given`."
        )


def _check_rarity(
    annotation: Annotation,
    labels: list[list[str]],
    property: str,
    max_tokens: int | None,
    max_masked_rows: int | None,
    toward: Sequence[str],
    balanced: bool,
) -> None:
    """Counts words, which needs no tokenizer: a cap in pieces keeps at most as many."""
    counts, words = Counter[str](), 0
    for sentence, own in zip(annotation["words"], labels, strict=True):
        if max_tokens and words + len(sentence) > max_tokens:
            break
        words += len(sentence)
        counts.update(own)
    share = min((max_masked_rows or words) / max(words, 1), 1)
    ranked = sorted({label for own in labels for label in own}, key=lambda label: (-counts[label], label))
    for label in toward:
        if label not in ranked:
            raise ProbelineError(f"`toward`: '{property}' has no class '{label}'. {suggest(label, ranked)}")
    # Among many classes a rare one does no harm, unless the others are cut down to its size.
    for label in [ranked[-1] if balanced else ranked[1], *toward]:
        if (count := int(counts[label] * share)) < LEAST_ROWS:
            capped = " within `max_tokens` and `max_masked_rows`" if max_tokens or max_masked_rows else ""
            raise ProbelineError(
                f"the class '{label}' of '{property}' is too rare to fit: about {count} training rows{capped}, where "
                f"{LEAST_ROWS} are needed. Use more training data, or another property."
            )


def check_places(annotation: Annotation, places: Sequence[dict[str, Any]], where: str) -> None:
    """Each entry of `at` must stand for some word."""
    for at in places:
        if at["label"] or at["span"]:
            require_present(annotation, at["label"] or f"span.{at['span']}", where)
        if not any(chosen_words(annotation, sentence, at) for sentence in range(len(annotation["words"]))):
            raise ProbelineError(f"no {where} sentence has a word at the offset {at['offset']}. Correct `at`.")


def check_scored(annotation: Annotation, manifest: dict[str, Any], experiment: dict[str, Any]) -> None:
    """The split on which an amnesic experiment measures its behaviour must have the labels that it names."""
    needed = [experiment[key] for key in ("target", "group_by") if experiment[key]]
    for property in needed + experiment["probed_properties"]:
        require_present(annotation, property, "scored")
        if experiment["target"]:
            _require_sentence_labels(annotation, property)
    check_places(annotation, experiment["at"] or [], "scored")
    if experiment["target"] and manifest["classes"]:
        gold = {label for labels in _labels(annotation, experiment["target"]) for label in labels}
        class_numbers(gold, manifest["classes"], experiment["classes"])
