"""Tell a stray quotation mark, which swallows rows, from a line break in a cell."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from probeline.corpus.numbers import is_number


def _most(truths: Iterable[bool]) -> bool:
    counts = Counter(truths)
    return counts[True] > counts[False]


class RowShape:
    """What the columns hold in those rows of a table that take one line."""

    def __init__(self, rows: list[list[str]]) -> None:
        self._width = len(rows[0]) if rows else 0
        self._columns = list(zip(*(row for row in rows[1:] if len(row) == self._width), strict=True))
        self._padded = _most(cell.startswith(" ") for row in rows[1:] or rows for cell in row[1:])

    def fits(self, lines: list[list[str]]) -> bool:
        """Whether the lines look like separate rows.

        Each test takes a majority, so a single odd cell does not decide.
        """
        whole = [cells for cells in lines if len(cells) == self._width]
        if self._width < 2 or len(whole) <= 0.8 * len(lines):
            return False
        # In prose a space follows a comma. Between cells there is none, unless the whole table is padded.
        if not (self._padded or _most(not any(cell.startswith(" ") for cell in cells[1:]) for cells in whole)):
            return False
        swallowed = ([cell.strip(' "') for cell in column] for column in zip(*whole, strict=True))
        return all(
            _most(map(_test_for(known, cells), cells)) for known, cells in zip(self._columns, swallowed, strict=False)
        )


def _test_for(known: Sequence[str], swallowed: Sequence[str]) -> Callable[[str], bool]:
    """A test of whether a cell suits a column. In a sorted file, a class may occur only in the swallowed rows."""
    if _most(map(is_number, known)):
        return is_number
    if 4 * len(classes := {*map(str.strip, known)}) > len(known):
        return lambda _: True
    recurring = {cell for cell, count in Counter(swallowed).items() if cell and count > 1}
    return (classes | recurring).__contains__
