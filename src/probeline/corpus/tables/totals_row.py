"""The row of totals that a spreadsheet can have at its foot."""

import math
import re

from probeline.corpus.numbers import as_numbers
from probeline.corpus.sentence import Row
from probeline.corpus.tables.cells import text_of
from probeline.errors import ProbelineError

_TOTAL = re.compile(r"(grand )?(total[ems]?|totaal|sum|summe|summa|suma|somme|gesamt|celkem|итого|合計|合计):?", re.I)


def holds_totals(rows: list[Row], source: str) -> bool:
    """Whether the last row's text is a word such as "Total", and one of its numbers is the sum of those above it."""
    last = rows[-1][1]
    if len(rows) < 3 or not _TOTAL.fullmatch(text_of(last.get(source)) or ""):
        return False
    columns = (
        [text for _, cells in rows if (text := text_of(cells.get(name)))] for name in last if text_of(last[name])
    )
    return any(_ends_in_sum(column, decimal) for column in columns for decimal in ".,")


def _ends_in_sum(column: list[str], decimal: str) -> bool:
    try:
        numbers = as_numbers(column, decimal)
    except ProbelineError:
        return False
    values = [float(numbers[cell] or 0) for cell in column]
    return sum(map(bool, values)) > 2 and math.isclose(sum(values[:-1]), values[-1], rel_tol=1e-3)
