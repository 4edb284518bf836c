"""Cut, map, filter and balance a split's labels, and read its numbers. The text stays, so the dumps do too."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from probeline.corpus.numbers import as_numbers, decimal_signs
from probeline.corpus.sentence import Annotation, column_named
from probeline.errors import ProbelineError, concerning, remark, suggest
from probeline.seeds import generator


class _Property:
    """Its labels of words and of spans, to be changed in place."""

    def __init__(self, annotation: Annotation, name: str) -> None:
        def own(tables: Iterator[dict[str, Any]]) -> list[Any]:
            return [table[key] for table in tables if (key := column_named(name, table))]

        self.words: list[list[str | None]] = own(iter(annotation["labels"]))
        self.edges: list[list[list[Any]]] = own(one["edges"] for one in annotation["structure"] if one)

    @property
    def labels(self) -> set[str]:
        return {label for own in self.words for label in own if label} | {e[1] for own in self.edges for e in own}

    def change(self, new: Callable[[str], str | None]) -> None:
        for words in self.words:
            words[:] = [label and new(label) for label in words]
        for edges in self.edges:
            edges[:] = [[spans, changed] for spans, label in edges if (changed := new(label))]

    def balance(self, seed: int, *purpose: str) -> str:
        """Take the label from a seeded choice of rows, until each class has as many as the rarest."""
        whole = all(len(set(own)) == 1 for own in self.words)
        rows = [(own, word) for own in self.words for word in range(1 if whole else len(own)) if own[word]]
        surplus, least = _surplus([own[word] for own, word in rows], seed, *purpose)
        for own, word in (rows[place] for place in surplus):
            own[slice(None) if whole else slice(word, word + 1)] = [None] * (len(own) if whole else 1)
        edges = [edge for own in self.edges for edge in own]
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
    return [place for own in places.values() for place in own[least:]], least


def relabel(
    annotation: Annotation, edits: dict[str, dict[str, Any]], continuous: list[str], decimal: str | None, seed: int
) -> None:
    """`edits` is a dataset's `labels`. What they name must occur in training; another split may lack it."""
    split = annotation["split"]
    # Before any column is rewritten with decimal points.
    signs = annotation.get("decimal_signs") or (decimal_signs(annotation["labels"]) if continuous else {})
    for name in {**dict.fromkeys(continuous), **edits}:
        if edits.get(name, {}).get("of"):
            with concerning(f"labels.{name}"):
                _cut(annotation, name, edits[name]["of"], edits[name]["ranges"], strict=split == "train")
        own = _Property(annotation, name)
        if not own.labels and split == "train":
            present = sorted({key for labels in annotation["labels"] for key in labels})
            raise ProbelineError(f"no training row has the property '{name}'. {suggest(name, present)}")
        if name in edits:
            with concerning(f"labels.{name}"):
                _map_and_filter(own, edits[name], strict=split == "train")
        if name in continuous:
            with concerning(f"'{name}' is `continuous`, but in {split}"):
                numbers = as_numbers(own.labels, decimal, _signs_for(name, signs))
            own.change(numbers.__getitem__)
            if missing := sorted(label for label, number in numbers.items() if number is None):
                remark(f"{name}: '{missing[0]}' was read as a missing number.")
        if split in edits.get(name, {}).get("balance", []) and own.labels:
            remark(f"{name}: {split} was balanced to {own.balance(seed, name, split)} a class, before any cap.")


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


def _map_and_filter(own: _Property, edit: dict[str, Any], strict: bool) -> None:
    def require(key: str) -> None:
        known = own.labels
        if strict and (unknown := [label for label in edit[key] or [] if label not in known]):
            raise ProbelineError(f"`{key}`: no training row has '{unknown[0]}'. {suggest(unknown[0], sorted(known))}")

    require("map")
    own.change(lambda label: edit["map"].get(label, label))
    require("keep")
    require("drop")
    own.change(
        lambda label: label if label in (edit["keep"] or [label]) and label not in (edit["drop"] or []) else None
    )
