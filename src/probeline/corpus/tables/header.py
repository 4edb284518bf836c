"""Find a table's header below any title, and name each row's cells by it or by the config."""

import re
from collections.abc import Iterable, Iterator, Sequence

from probeline.corpus.numbers import is_number
from probeline.corpus.sentence import Row
from probeline.errors import ProbelineError, remark

TITLE_LINES = 20
Record = tuple[str, list[str]]
"""A row's place for messages, and its cells."""


def _folded(cells: Iterable[str]) -> list[str]:
    return [name for cell in cells if (name := cell.strip().casefold())]


def header_score(cells: Sequence[str], wanted: Sequence[str]) -> int:
    """The number of names in `cells`, or 0 if none of them is in `wanted`."""
    names = _folded(cells)
    return len(names) if {*_folded(wanted)} & {*names} else 0


def header_place(top: Sequence[Sequence[str]], wanted: Sequence[str]) -> int:
    """The header's index in `top`. A line with several names is preferred, since a title can be "Text" too."""
    scores = [header_score(cells, wanted) for cells in top]
    if not (several := [place for place, score in enumerate(scores) if score > 1]):
        return scores.index(1) if 1 in scores else 0
    place = several[0]
    for later in several[1:]:
        if all(_is_title(cells, top[later], top[later + 1 :]) for cells in top[place:later]):
            place = later
    return place


def _is_title(cells: Sequence[str], header: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether `cells` is a title such as "Sentence, mood and source". If not, `header` is really a row of data."""
    names, words = _folded(header), _folded(cells)
    values = {value for row in below if _folded(row) != names for value in _folded(row)}
    if words == names or values & {*names} or any(map(_reads_as_prose, names)):
        return False
    padded = any(cell.startswith(" ") for cell in cells) and not any(cell.startswith(" ") for cell in header)
    return padded or len(words) != len(names) or any(map(_reads_as_prose, words))


def _reads_as_prose(cell: str) -> bool:
    return len(cell.split()) > 2 or is_number(cell) or bool(re.search(r"\w[.!?]$", cell))


def note_title(name: str, lines: Sequence[str]) -> None:
    if lines:
        remark(f"{name}: {len(lines)} line{'s' * (len(lines) > 1)} above the header skipped, from '{lines[0][:40]}'.")


def named(records: Iterable[Record], advice: str = "") -> Iterator[Row]:
    """Key each row's cells by the header, the first record. `advice` ends the error for a row of the wrong width."""
    header: list[str] = []
    for place, cells in records:
        if not any(cell.strip() for cell in cells):
            continue
        if not header:
            header = [cell.strip() for cell in cells]
            if len({*header} - {""}) < len(names := [column for column in header if column]):
                twice = next(column for column in names if names.count(column) > 1)
                raise ProbelineError(f"{place}: two columns are called '{twice}'. Rename one.")
            width = header.index(names[-1]) + 1
            folded = [name.casefold() for name in header[:width]]
        elif width > 1 and [cell.strip().casefold() for cell in cells[:width]] == folded:
            remark(f"{place} repeats the header, and was skipped.")
        elif len(cells) not in (width, len(header)) or any(cell.strip() for cell in cells[width:]):
            count = len(cells) if len(cells) != len(header) else max(n for n, c in enumerate(cells, 1) if c.strip())
            raise ProbelineError(
                f"{place}: the header has {width} columns, but this row has {count}. Name and fill each column{advice}."
            )
        else:
            yield place, dict(zip(header[:width], cells, strict=False))
