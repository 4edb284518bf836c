"""Tell a stray quotation mark, which swallows rows, from a line break in a cell."""

from probeline.corpus.numbers import is_number


class RowShape:
    """What the columns hold in those rows of a table that take one line."""

    def __init__(self, rows: list[list[str]]) -> None:
        self._width = len(rows[0]) if rows else 0
        columns = list(zip(*(row for row in rows[1:] if len(row) == self._width), strict=True))
        self._numeric = [place for place, cells in enumerate(columns) if all(map(is_number, cells))]
        self._classes = {
            place: {*map(str.strip, cells)}
            for place, cells in enumerate(columns)
            if place not in self._numeric and 4 * len({*cells}) <= len(cells)
        }
        self._padded = bool(rows) and any(cell.startswith(" ") for cell in rows[0])

    def fits(self, lines: list[list[str]]) -> bool:
        """Whether each line would be a whole row. In prose a space follows a comma, and a label does not."""
        if self._width < 2 or any(len(cells) != self._width for cells in lines):
            return False
        if not self._padded and any(cell.startswith(" ") for cells in lines for cell in cells[1:]):
            return False
        return all(is_number(cells[place].strip('"')) for cells in lines for place in self._numeric) and all(
            sum(cells[place].strip(' "') in classes for cells in lines) > len(lines) / 2
            for place, classes in self._classes.items()
        )
