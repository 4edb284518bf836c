"""Running text in which spans are marked, as in "The [keys] to the cabinet"."""

import re

from probeline.corpus.sentence import Labels, Sentence
from probeline.errors import ProbelineError

Marks = dict[str, list[str]]
"""For each span's name, the text that opens it and the text that closes it."""


def span_labels(name: str, inside: list[bool]) -> Labels:
    return {f"span.{name}": ["yes" if word else None for word in inside]}


def marked_spans(labels: Labels, marks: Marks) -> list[tuple[int, int]]:
    """The span or pair of spans that a row's labels describe. Empty unless there are one or two unbroken spans."""
    inside = [[word for word, label in enumerate(labels[f"span.{name}"]) if label] for name in marks]
    spans = [(words[0], words[-1] + 1) for words in inside if words and words[-1] - words[0] < len(words)]
    return spans if len(spans) == len(marks) <= 2 else []


def read_marked(text: str, marks: Marks, place: str) -> tuple[Sentence, Labels]:
    """The sentence without its marks, and a property `span.<name>` for each span."""
    signs = sorted({sign for pair in marks.values() for sign in pair}, key=len, reverse=True)
    plain = ""
    opened: dict[str, int] = {}
    ranges: dict[str, list[tuple[int, int]]] = {name: [] for name in marks}
    text = text.strip()
    for part in re.split(f"({'|'.join(map(re.escape, signs))})", text) if signs else [text]:
        if closes := [name for name in opened if marks[name][1] == part]:
            ranges[closes[0]].append((opened.pop(closes[0]), len(plain)))
        elif opens := [name for name in marks if marks[name][0] == part and name not in opened]:
            opened[opens[0]] = len(plain)
        elif part in signs:
            raise ProbelineError(f"{place}: the mark '{part}' has no partner. Add it, or choose other `marks`.")
        else:
            plain += part
    if opened:
        raise ProbelineError(f"{place}: the span '{next(iter(opened))}' is never closed. Add its closing mark.")
    sentence = Sentence.from_text(plain)
    labels: Labels = {}
    if not sentence.words:
        raise ProbelineError(f"{place}: the text is empty. Fill it in, or remove the row.")
    for name, offsets in ranges.items():
        labels |= span_labels(name, [any(a < end and start < b for a, b in offsets) for start, end in sentence.spans])
    return sentence, labels
