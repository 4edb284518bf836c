"""Spans that a table gives by their offsets."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from probeline.corpus.sentence import Edge, Sentence
from probeline.corpus.tables.cells import text_of
from probeline.errors import ProbelineError

_KEYS = (("start", "begin", "start_offset"), ("end", "end_offset"), ("label", "type", "tag"))


class Span(NamedTuple):
    start: int
    end: int
    label: str


def parts_of(item: Any) -> list[Any] | None:
    """Start, end and label, if `item` is an object with those keys or a list of the three."""
    if isinstance(item, dict):
        parts = [next((item[key] for key in keys if key in item), None) for keys in _KEYS]
        return None if None in parts else parts
    return item if isinstance(item, list) and len(item) == 3 and isinstance(item[0], int) else None


def span_of(parts: list[Any] | None, length: int, unit: str, place: str) -> Span:
    start, end, label = map(text_of, parts or [None] * 3)
    start, end = (offset and offset.removesuffix(".0") for offset in (start, end))
    if not (start and end and label):
        raise ProbelineError(f"{place}: a span lacks its start, end or label. Add it, or remove the span.")
    if not (re.fullmatch(r"[0-9]{1,9} [0-9]{1,9}", f"{start} {end}") and int(start) < int(end) <= length):
        raise ProbelineError(
            f"{place}: a span runs from {start} to {end}, and the text has {length} {unit}. "
            f"Give its first place and its last + 1, counting {unit} from 0."
        )
    return Span(int(start), int(end), label)


def cut_at(sentence: Sentence, spans: Iterable[Span], place: str) -> Sentence:
    """Split words at both ends of each span. An end between two letters is an error, since the offsets are wrong."""
    text, cuts = sentence.text, set[int]()
    for span in spans:
        inside = text[span.start : span.end]
        sides = [text[at - 1 : at + 1] for at in span[:2] if 0 < at < len(text)]
        spaced = [two for two in sides if two.isalnum() and "W" not in map(unicodedata.east_asian_width, two)]
        if spaced or not inside.strip():
            raise ProbelineError(
                f"{place}: the span from {span.start} to {span.end} is '{inside[:40]}', which is not whole words. "
                "Count characters from 0, with the end one past the last; or give the text as `words`, and count those."
            )
        cuts.update(span[:2])
    parts = [
        part
        for start, end in sentence.spans
        for part in pairwise([start, *(at for at in range(start + 1, end) if at in cuts), end])
    ]
    return Sentence(text, [text[start:end] for start, end in parts], parts)


def words_in(span: Span, sentence: Sentence) -> Span:
    inside = [word for word, (start, end) in enumerate(sentence.spans) if start < span.end and span.start < end]
    return Span(inside[0], inside[-1] + 1, span.label)


def as_labels(spans: list[Span], length: int) -> tuple[list[Edge], list[str | None]]:
    """The spans as edges, and a label for each word: O outside all spans, None where different labels overlap."""
    covering = [Counter[str]() for _ in range(length)]
    for span in spans:
        for word in range(span.start, span.end):
            covering[word][span.label] += 1
    labels = [None if len(counts) > 1 else next(iter(counts), "O") for counts in covering]
    return [Edge([(span.start, span.end)], span.label) for span in spans], labels
