"""Read minimal pairs: BLiMP's JSON Lines, or a CSV file with the same `sentence_good` and `sentence_bad`."""

import json
from collections.abc import Iterator

from probeline.corpus.delimited import Row, rows_of, sentence_labels
from probeline.corpus.items import Item
from probeline.corpus.marks import Marks, read_marked, span_labels
from probeline.corpus.sentence import Labels, Sentence, lines_of
from probeline.errors import ProbelineError


def read(text: str, name: str, marks: Marks) -> Iterator[tuple[Sentence, Labels]]:
    """The good sentence, with the bad one as a label. The span `target` holds its words that differ."""
    for _, good, bad, labels, cells in _pairs(text, name, marks):
        start = _shared(good.words, bad.words)
        stop = len(good.words) - _shared(good.words[start:][::-1], bad.words[start:][::-1])
        target = span_labels("target", [start <= word < stop for word in range(len(good.words))])
        yield good, sentence_labels(cells, good) | target | labels


def read_items(text: str, name: str, marks: Marks) -> Iterator[Item]:
    for place, good, bad, _, cells in _pairs(text, name, marks):
        group, number = cells.get("paradigm", ""), cells.get("pairID") or cells.get("id") or place.rpartition(", ")[2]
        sentences = {"sentence_good": good.text, "sentence_bad": bad.text}
        yield {"id": f"{group} {number}".strip(), "group": group, **sentences, "cells": cells}


def _pairs(text: str, name: str, marks: Marks) -> Iterator[tuple[str, Sentence, Sentence, Labels, dict[str, str]]]:
    """Each pair's place, its two sentences, the good one's spans, and its other cells."""
    for place, cells in _json_rows(text, name) if text.lstrip().startswith("{") else rows_of(text, name):
        if missing := [key for key in ("sentence_good", "sentence_bad") if key not in cells]:
            raise ProbelineError(f"{place}: a pair needs `{missing[0]}`. Add it.")
        good, labels = read_marked(cells.pop("sentence_good"), marks, place)
        bad, _ = read_marked(cells["sentence_bad"], marks, place)
        cells["sentence_bad"] = bad.text
        if "UID" in cells:
            cells.setdefault("paradigm", cells.pop("UID"))
        yield place, good, bad, labels, cells


def _shared(a: list[str], b: list[str]) -> int:
    """How many words the two start with in common."""
    return next((place for place, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _json_rows(text: str, name: str) -> Iterator[Row]:
    for number, line in enumerate(lines_of(text), 1):
        if line.strip():
            place = f"{name}, line {number}"
            try:
                fields = json.loads(line).items()
            except (ValueError, AttributeError) as error:
                raise ProbelineError(f"{place}: this is not a JSON object. Write one pair a line.") from error
            yield place, {key: str(value).strip() for key, value in fields if isinstance(value, str | int | float)}
