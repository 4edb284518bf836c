"""Read one sheet of an Excel workbook."""

import io
import warnings
from collections.abc import Iterator
from typing import Any

import openpyxl

from probeline.corpus.sentence import Corpus
from probeline.corpus.tables.cells import text_of
from probeline.corpus.tables.header import TITLE_LINES, Record, header_place, header_score, named, note_title
from probeline.corpus.tables.numbered_columns import Numbering
from probeline.corpus.tables.tabular import Layout
from probeline.errors import ProbelineError, remark, suggest


def read(
    data: bytes,
    name: str,
    sheet: str | None = None,
    columns: dict[str, int] | None = None,
    header: bool | None = None,
    **options: Any,
) -> Corpus:
    layout, numbering = Layout(**options), Numbering(columns or {}, header)
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            values, formulas = (openpyxl.load_workbook(io.BytesIO(data), data_only=only) for only in (True, False))
    except Exception as error:  # from zipfile, the XML parser or openpyxl
        raise ProbelineError(
            f"{name} is no whole .xlsx workbook ({error}). Save it again as one, or as CSV."
        ) from error
    tops = {
        page.title: [
            [text_of(cell) or "" for cell in row]
            for row in page.iter_rows(max_row=min(TITLE_LINES, page.max_row), values_only=True)
        ]
        for page in values.worksheets
    }
    if sheet is None:
        sheet = _only_table(tops, layout, name)
    elif sheet not in tops:
        raise ProbelineError(f"{name} has no sheet '{sheet}'. {suggest(sheet, tops)}")
    records = list(_records(values[sheet], formulas[sheet], name))
    if numbering.applies(layout.wanted, next(filter(any, tops[sheet]), [])):
        return layout.corpus(list(numbering.rows(records)), name)
    start = header_place(tops[sheet], layout.wanted)
    note_title(name, [title for _, cells in records[:start] if (title := " ".join(cells).strip())])
    return layout.corpus(list(named(records[start:])), name)


def _only_table(tops: dict[str, list[list[str]]], layout: Layout, name: str) -> str:
    """Choose the sheet to read, given each sheet's first rows in `tops`.

    Unless the config names the text's column, every sheet that holds a table is a candidate.
    """
    headed = [title for title, rows in tops.items() if any(header_score(row, layout.wanted) for row in rows)]
    tables = [title for title, rows in tops.items() if sum(sum(map(bool, row)) > 1 for row in rows) > 1]
    if headed and (layout.text or layout.words) and not layout.wanted[0].isdecimal():
        tables = []
    if len(fitting := [title for title in tops if title in (*headed, *tables)] or [*tops]) != 1:
        raise ProbelineError(f"{name} has the sheets {', '.join(fitting)}. Name one as `sheet`.")
    if sum(any(map(any, rows)) for rows in tops.values()) > 1:
        remark(f"{name}: only the sheet '{fitting[0]}' was read.")
    return fitting[0]


def _records(values: Any, formulas: Any, name: str) -> Iterator[Record]:
    # Cells that are merged down a column all show the first one's value.
    merged = {
        (row, area.min_col): values.cell(area.min_row, area.min_col)
        for area in values.merged_cells.ranges
        for row in range(area.min_row, area.max_row + 1)
    }
    for number, row in enumerate(values.iter_rows(), 1):
        place = f"{name}, sheet {values.title}, row {number}"
        for cell in row:
            formula = formulas.cell(cell.row, cell.column)
            if cell.data_type == "e" or (formula.data_type == "f" and cell.value is None and cell.data_type == "n"):
                raise ProbelineError(
                    f"{place}: cell {cell.coordinate} holds {cell.value or 'a formula without a result'}. "
                    "Correct it (a text that starts with = needs a ' before it), and save the workbook in Excel."
                )
        shown = (merged.get((cell.row, cell.column), cell).value for cell in row)
        yield place, [value if isinstance(value, str) else text_of(value) or "" for value in shown]
