"""Read edge probing files: JSON Lines with a `text` and its `targets`, each a labelled span or pair of spans."""

from collections.abc import Iterator
from typing import Any

from probeline.corpus.json_text import json_rows
from probeline.corpus.sentence import Edge, Labels, Sentence, Structured
from probeline.corpus.spacing import as_written
from probeline.corpus.tables.empty_rows import NO_TEXT, note_empty_rows
from probeline.errors import ProbelineError


def read(text: str, name: str) -> Iterator[tuple[Sentence, Labels]]:
    rows, empty = list(json_rows(text, name)), []
    for place, record in rows:
        if "text" not in record or not isinstance(record["text"], str | None):
            raise ProbelineError(f"{place}: there is no `text`. Give its words, with spaces between them.")
        if not (words := (record["text"] or "").split()):
            empty.append(place)
            yield NO_TEXT
            continue
        if not isinstance(record.get("targets"), list):
            raise ProbelineError(f"{place}: there is no list of `targets`. Add it, even if it is empty.")
        edges = [_edge(target, len(words), place) for target in record["targets"]]
        yield as_written(words), Structured({}, edges={"label": edges})
    note_empty_rows(empty, len(rows), name)


def _edge(target: Any, length: int, place: str) -> Edge:
    if not isinstance(target, dict) or "span1" not in target or target.get("label") in (None, "", []):
        raise ProbelineError(f"{place}: a target lacks `span1` or `label`. Add it, or remove the target.")
    spans = []
    for key in ("span1", "span2") if target.get("span2") is not None else ("span1",):
        match target[key]:
            case [int(start), int(end)] if 0 <= start < end <= length:
                spans.append((start, end))
            case other:
                raise ProbelineError(
                    f"{place}: `{key}` is {other}, and the text has {length} words. "
                    "Write [first, last + 1], counting words from 0."
                )
    labels = target["label"] if isinstance(target["label"], list) else [target["label"]]
    return Edge(spans, ",".join(sorted(map(str, labels))))
