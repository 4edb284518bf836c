"""Cut, map, filter and balance a split's labels, and read its numbers. The text stays, so the dumps do too."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from probeline.corpus.annotation import Annotation
from probeline.corpus.label_edits import LabelEdit
from probeline.corpus.numbers import as_numbers, decimal_signs
from probeline.corpus.sentence import column_named
from probeline.errors import ProbelineError, concerning, remark, suggest
from probeline.seeds import generator


class _Property:
    """Its labels of words and of spans, to be changed in place."""

    def __init__(self, annotation: Annotation, name: str) -> None:
        def columns(tables: Iterator[dict[str, Any]]) -> list[Any]:
            return [table[key] for table in tables if (key := column_named(name, table))]

        self.words: list[list[str | None]] = columns(iter(annotation["labels"]))
        self.edges: list[list[list[Any]]] = columns(
            structure["edges"] for structure in annotation["structure"] if structure
        )

    @property
    def labels(self) -> set[str]:
        return {label for sentence in self.words for label in sentence if label} | {
            e[1] for sentence in self.edges for e in sentence
        }

    def change(self, new: Callable[[str], str | None]) -> None:
        for words in self.words:
            words[:] = [label and new(label) for label in words]
        for edges in self.edges:
            edges[:] = [[spans, changed] for spans, label in edges if (changed := new(label))]

    def balance(self, seed: int, *purpose: str) -> str:
        """Take the label from a seeded choice of rows, until each class has as many as the rarest."""
        whole = all(len(set(sentence)) == 1 for sentence in self.words)
        rows = [
            (sentence, word)
            for sentence in self.words
            for word in range(1 if whole else len(sentence))
            if sentence[word]
        ]
        surplus, least = _surplus([sentence[word] for sentence, word in rows], seed, *purpose)
        for sentence, word in (rows[place] for place in surplus):
            sentence[slice(None) if whole else slice(word, word + 1)] = [None] * (len(sentence) if whole else 1)
        edges = [edge for sentence in self.edges for edge in sentence]
        surplus, fewest = _surplus([label for _, label in edges], seed, *purpose)
        gone = {id(edges[place]) for place in surplus}
        for spans in self.edges:
            spans[:] = [edge for edge in spans if id(edge) not in gone]
        counts = {"sentences" if whole else "words": least, "spans": fewest}
        return " and ".join(f"{count:,} {unit}" for unit, count in counts.items() if count)


def _surplus(labels: list[Any], seed: int, *purpose: str) -> tuple[list[int], int]:
    least, places = min(Counter(labels).values(), default=0), defaultdict(list)
    for place in generator(seed, "balance", *purpose).permutation(len(labels)).tolist():
        places[labels[place]].append(place)
    return [place for sentence in places.values() for place in sentence[least:]], least


def relabel(
    annotation: Annotation, edits: Mapping[str, LabelEdit], continuous: list[str], decimal: str | None, seed: int
) -> None:
    """`edits` is a dataset's `labels`. What they name must occur in training; another split may lack it."""
    split = annotation["split"]
    # Before any column is rewritten with decimal points.
    signs = annotation.get("decimal_signs") or (decimal_signs(annotation["labels"]) if continuous else {})
    for name in {**dict.fromkeys(continuous), **edits}:
        edit = edits.get(name, LabelEdit())
        if edit.of:
            with concerning(f"labels.{name}"):
                _cut(annotation, name, edit.of, edit.ranges, strict=split == "train")
        property = _Property(annotation, name)
        if not property.labels and split == "train":
            present = sorted({key for labels in annotation["labels"] for key in labels})
            raise ProbelineError(f"no training row has the property '{name}'. {suggest(name, present)}")
        if name in edits:
            with concerning(f"labels.{name}"):
                _map_and_filter(property, edit, strict=split == "train")
        if name in continuous:
            with concerning(f"'{name}' is `continuous`, but in {split}"):
                numbers = as_numbers(property.labels, decimal, _signs_for(name, signs))
            property.change(numbers.__getitem__)
            if missing := sorted(label for label, number in numbers.items() if number is None):
                remark(f"{name}: '{missing[0]}' was read as a missing number.")
        if split in edit.balance and property.labels:
            remark(f"{name}: {split} was balanced to {property.balance(seed, name, split)} a class, before any cap.")


def _cut(annotation: Annotation, name: str, source: str, ranges: dict[str, list[float]], strict: bool) -> None:
    """Add the property `name`, whose classes are `ranges` of the numbers in `source`."""

    def class_of(number: str | None) -> str | None:
        return next((label for label, (low, high) in ranges.items() if low <= float(number or "nan") <= high), None)

    for labels in annotation["labels"]:
        if column_named(name, labels):
            raise ProbelineError("the dataset has a property of this name already. Give the new one another.")
        if column := column_named(source, labels):
            labels[name] = list(map(class_of, labels[column]))
    if strict and (empty := sorted({*ranges} - _Property(annotation, name).labels)):
        raise ProbelineError(f"no training word or sentence has a {source} in the range of '{empty[0]}'. Widen it.")


def _signs_for(name: str, signs: dict[str, str]) -> str:
    """The decimal signs that the property shows in its whole file, or else those of the file's other columns."""
    return signs.get(column_named(name, signs) or "") or "".join(sorted({*"".join(signs.values())}))


def _map_and_filter(property: _Property, edit: LabelEdit, strict: bool) -> None:
    def require(key: str, named: Iterable[str] | None) -> None:
        known = property.labels
        if strict and (unknown := [label for label in named or [] if label not in known]):
            raise ProbelineError(f"`{key}`: no training row has '{unknown[0]}'. {suggest(unknown[0], sorted(known))}")

    require("map", edit.map)
    property.change(lambda label: edit.map.get(label, label))
    require("keep", edit.keep)
    require("drop", edit.drop)
    property.change(lambda label: label if label in (edit.keep or [label]) and label not in (edit.drop or []) else None)
