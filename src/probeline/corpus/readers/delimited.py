"""Read CSV and TSV files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from probeline import limits
from probeline.corpus.sentence import Corpus, Row, lines_of
from probeline.corpus.tables.header import TITLE_LINES, Record, header_place, header_score, named, note_title
from probeline.corpus.tables.numbered_columns import Numbering
from probeline.corpus.tables.stray_quotes import RowShape
from probeline.corpus.tables.tabular import Layout
from probeline.errors import ProbelineError

_DELIMITERS = ",;\t|"
csv.field_size_limit(limits.LINE)


def read(
    content: str, name: str, columns: dict[str, int] | None = None, header: bool | None = None, **options: Any
) -> Corpus:
    layout = Layout(**options)
    return layout.corpus(list(rows_of(content, name, layout.wanted, Numbering(columns or {}, header))), name)


def rows_of(content: str, name: str, wanted: Sequence[str], numbering: Numbering | None = None) -> Iterator[Row]:
    """The header is the first line below any title that names a `wanted` column. Cells keep their spaces."""
    lines = lines_of(content, name)
    filled = ((number, line) for number, line in enumerate(lines) if line.strip(f" {_DELIMITERS}"))
    top = [(number, line) for number, line in islice(filled, TITLE_LINES) if not re.match(r'"?sep=.', line)]
    if not top:
        return iter(())
    advice = ", and put a text that holds {!r} in double quotes"
    sign = _steadiest([line for _, line in top])
    if numbering and numbering.applies(wanted, top[0][1].replace('"', "").split(sign)):
        return numbering.rows(_records(lines[top[0][0] :], top[0][0], sign, name), advice.format(sign))
    start, header = top[place := header_place([_rough_cells(line, wanted) for _, line in top], wanted)]
    note_title(name, [line for _, line in top[:place]])
    sign = max(_DELIMITERS, key=_unenclosed(header).count)
    return named(_records(lines[start:], start, sign, name), advice.format(sign))


def _unenclosed(line: str) -> str:
    return re.sub(r'"[^"]*"', "", line)


def _steadiest(lines: list[str]) -> str:
    """The delimiter whose count is the same in the most lines. A tie goes to the delimiter that is rarest in prose."""

    def agreement(sign: str) -> int:
        return max(Counter(filter(None, (_unenclosed(line).count(sign) for line in lines))).values(), default=0)

    return max("\t|;,", key=agreement)


def _rough_cells(line: str, wanted: Sequence[str]) -> list[str]:
    """Split a line before the delimiter is known, by the delimiter that makes it look most like a header."""
    ways = (line.replace('"', "").split(sign) for sign in _DELIMITERS)
    return max(ways, key=lambda cells: (header_score(cells, wanted), len(cells)))


def _records(lines: list[str], skipped: int, delimiter: str, name: str) -> list[Record]:
    """Each record, with the line on which it starts."""
    # Tab-separated files seldom quote, and a text that merely opens with a quotation mark would swallow its neighbours.
    unquoted = delimiter == "\t" and len({line.count("\t") for line in lines if line.strip()}) == 1
    content = "\n".join(lines)
    padded = f'{delimiter} "' in content and delimiter != "\t"
    reader = csv.reader(
        io.StringIO(content, newline=""),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
        strict=True,
        skipinitialspace=padded,
    )
    records, extents, line = [], [], skipped + 1
    try:
        for cells in reader:
            if delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("a quotation runs on into other rows, or a row below lacks a column")
            records.append((f"{name}, line {line}", list(map(_unquoted, cells)) if unquoted else cells))
            extents.append(range(line - skipped - 1, reader.line_num))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise ProbelineError(
            f'{name}, line {line}: this row cannot be read ({error}). Close its quotes, and write " within them as "".'
        ) from error
    single = [cells for (_, cells), extent in zip(records, extents, strict=True) if len(extent) == 1 and any(cells)]
    if broken := [extent for extent in extents if len(extent) > 1]:
        shape = RowShape(single)
        for extent in broken:
            if shape.fits([lines[place].split(delimiter) for place in extent if lines[place].strip()]):
                raise ProbelineError(
                    f"{name}, lines {skipped + extent[0] + 1} to {skipped + extent[-1] + 1}: quotation marks join "
                    "these lines into one row, though each would be a whole row. Put such a text in quotes, and write "
                    '" within it as "". If it is one cell, save the table as .xlsx or JSON Lines.'
                )
    return records


def _unquoted(cell: str) -> str:
    """Remove the quotes that a spreadsheet has put around a cell."""
    bare = cell.strip()
    quoted = len(bare) > 1 and bare[0] == bare[-1] == '"' and '"' not in bare[1:-1].replace('""', "")
    return bare[1:-1].replace('""', '"') if quoted else cell
