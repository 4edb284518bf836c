"""Read unlabelled texts or conversations as a study's dataset was read, for a saved probe to score."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from probeline.corpus.formats import FORMATS, suffix_of
from probeline.corpus.reading import Reading
from probeline.corpus.recognition import format_of
from probeline.corpus.sentence import Row, Sentence, lines_of
from probeline.corpus.splits import read_files
from probeline.corpus.tables.tabular import Layout
from probeline.decoding import decode, peek
from probeline.errors import ProbelineError


def sentences_from(texts: Iterable[Any] | Path, layout: Mapping[str, Any], column: str | None = None) -> list[Sentence]:
    """One sentence for each text or row. That of an empty one has no words. `layout` has the dataset's keys."""
    layout = {**layout, **({"text": column} if column else {})}
    if isinstance(texts, str):
        raise ProbelineError("one string could be a text or the name of a file. Give a list of texts, or a `Path`.")
    if isinstance(texts, Path):
        sentences = _of_file(texts.expanduser(), layout)
    else:
        items = texts.to_dict("records") if hasattr(texts, "columns") else texts  # type: ignore[attr-defined]
        sentences = _of_rows([(f"text {number}", item) for number, item in enumerate(items)], layout, "the input")
    if not any(sentence.words for sentence in sentences):
        raise ProbelineError("there is no text to score. Give at least one.")
    return sentences


def _of_file(path: Path, layout: dict[str, Any]) -> list[Sentence]:
    if not path.is_file():
        raise ProbelineError(f"there is no file {path}. Correct the path.")
    name = "text" if suffix_of(path) == ".txt" else format_of(path, peek(path))
    if name == "text":
        lines = lines_of(decode(path.read_bytes(), str(path), None).rstrip(), str(path))
        return _of_rows([(f"{path}, line {number}", line) for number, line in enumerate(lines, 1)], layout, str(path))
    format = FORMATS[name]
    if (
        not format.reader
        or name in ("columns", "pairs", "parallel")
        or ({*layout} - {"text"} and "text" not in format.options)
    ):
        raise ProbelineError(
            f"{path} has the format {name}, which this probe cannot score. Give a table, or a .txt file."
        )
    options = layout | {"is_new": True} if "text" in format.options else {}
    return [
        sentence
        for sentence, _ in read_files([(path, str(path))], Reading(format.reader, options, binary=format.binary)).source
    ]


def _of_rows(items: list[tuple[str, Any]], layout: dict[str, Any], name: str) -> list[Sentence]:
    rows: list[Row] = []
    for place, item in items:
        if not isinstance(item, str | list | Mapping):
            raise ProbelineError(f"{place} is no text, list of messages or dict of columns. Correct it.")
        if isinstance(item, Mapping) and "role" in item and "content" in item:
            raise ProbelineError(f"{place} is a single message. Put each conversation in a list of its own.")
        rows.append((place, dict(item) if isinstance(item, Mapping) else {layout.get("text") or "text": item}))
    return [sentence for sentence, _ in Layout(**layout, is_new=True).corpus(rows, name)]
