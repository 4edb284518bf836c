"""Read CSV and TSV files with one text a row. Every other column is a property of that text."""

import csv
import io
from collections.abc import Iterator

from probeline.corpus.marks import Marks, read_marked
from probeline.corpus.sentence import Labels, Sentence
from probeline.errors import ProbelineError, suggest

Row = tuple[str, dict[str, str]]
"""Its place for messages, and its cells by column."""


def read(content: str, name: str, text: str, marks: Marks) -> Iterator[tuple[Sentence, Labels]]:
    """`text` is the column that holds the text."""
    for place, cells in rows_of(content, name):
        if text not in cells:
            raise ProbelineError(f"{name} has no column '{text}'. Name the text's as `text`. {suggest(text, cells)}")
        sentence, labels = read_marked(cells.pop(text), marks, place)
        yield sentence, sentence_labels(cells, sentence) | labels


def sentence_labels(cells: dict[str, str], sentence: Sentence) -> Labels:
    return {column: [value or None] * len(sentence.words) for column, value in cells.items() if column}


def rows_of(content: str, name: str) -> Iterator[Row]:
    delimiter = max(",;\t", key=content.lstrip().partition("\n")[0].count)
    header: list[str] = []
    for line, cells in _records(content, delimiter, name):
        if not header:
            header = cells
            if twice := [column for column in header if column and header.count(column) > 1]:
                raise ProbelineError(f"{name}, line {line}: two columns are called '{twice[0]}'. Rename one.")
        elif len(cells) != len(header):
            raise ProbelineError(
                f"{name}, line {line}: the header has {len(header)} columns, but this row has {len(cells)}. "
                f"Fill each column, and put a text that holds {delimiter!r} in double quotes."
            )
        else:
            yield f"{name}, line {line}", dict(zip(header, cells, strict=True))


def _records(content: str, delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not empty, with the line on which it starts."""
    # Tab-separated files seldom quote, and a text that merely opens with a quotation mark would swallow its neighbours.
    one_a_line = len({line.count("\t") for line in content.split("\n") if line.strip()}) == 1
    quoting = csv.QUOTE_NONE if delimiter == "\t" and one_a_line else csv.QUOTE_MINIMAL
    reader = csv.reader(io.StringIO(content, newline=""), delimiter=delimiter, quoting=quoting, strict=True)  # type: ignore[arg-type]
    line = 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield line, list(map(_unquoted, cells)) if quoting == csv.QUOTE_NONE else cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ProbelineError(
            f'{name}, line {line}: this row cannot be read ({error}). Close its quotes, and write " within them as "".'
        ) from error


def _unquoted(cell: str) -> str:
    """A cell that a spreadsheet has quoted, as it was before."""
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "")
    return cell[1:-1].replace('""', '"') if quoted else cell
