"""Look up a property's labels, for words and for rows."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from probeline.corpus.annotation import Annotation
from probeline.corpus.numbers import is_number
from probeline.corpus.sentence import column_named


def word_labels(annotation: Annotation, sentence: int, property: str) -> list[str | None]:
    """Return one label for each word. `upos=NOUN` gives the labels "NOUN" and "not NOUN"."""
    labels = annotation["labels"][sentence]
    name, equals, wanted = property.partition("=")
    if column := column_named(property, labels):
        return labels[column]
    if equals and (column := column_named(name, labels)):
        return [label and (wanted if label == wanted else f"not {wanted}") for label in labels[column]]
    return [None] * len(annotation["words"][sentence])


def row_labels(
    annotation: Annotation, sentences: np.ndarray, words: np.ndarray, property: str, label_of: str = "current"
) -> np.ndarray:
    """The label of each row's word, or of the next row's within the sentence; "" where there is none."""
    known = {sentence: word_labels(annotation, sentence, property) for sentence in set(sentences.tolist())}
    places = zip(sentences.tolist(), words.tolist(), strict=True)
    labels = np.array([known[sentence][word] or "" for sentence, word in places])
    if label_of == "next":
        return np.where(np.r_[sentences[1:] == sentences[:-1], False], np.roll(labels, -1), "")
    return labels


def clusters(annotation: Annotation, sentences: np.ndarray) -> np.ndarray:
    """The unit that is resampled, for each row."""
    return np.array(annotation["clusters"])[sentences] if "clusters" in annotation else sentences


def lookalike_notes(annotations: Iterable[Annotation], property: str) -> list[str]:
    """Return notes on labels that differ only in case, or are the same number."""
    alike = defaultdict(set)
    for annotation in annotations:
        sentences = range(len(annotation["words"]))
        for label in {label for number in sentences for label in word_labels(annotation, number, property) if label}:
            alike[float(label) if is_number(label) else label.casefold()].add(label)
    found = sorted(sorted(spellings) for spellings in alike.values() if len(spellings) > 1)
    return [f"{property} has both '{a}' and '{b}' as classes. If they are one, `map` it." for a, b, *_ in found[:3]]
