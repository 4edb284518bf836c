"""Tables whose columns the config names by number, such as those without a header."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from probeline.corpus.formats import TEXT_COLUMNS, WORDS_COLUMNS
from probeline.corpus.numbers import is_number
from probeline.corpus.sentence import Row
from probeline.corpus.tables.header import Record
from probeline.errors import ProbelineError, remark


@dataclass(frozen=True)
class Numbering:
    """The dataset's `columns` and `header` settings."""

    columns: dict[str, int] = field(default_factory=dict)
    header: bool | None = None

    def applies(self, wanted: Sequence[str], first: Sequence[str]) -> bool:
        """Whether the config refers to columns by number.

        `text: 4` means the fourth column, unless the `first` row is the header 0, 1, 2, ... that pandas writes.
        """
        if self.columns or self.header is False:
            return True
        names = [cell.strip() for cell in first if cell.strip()]
        if wanted[0] in names and (self.header or names == [*map(str, range(len(names)))]):
            return False
        return wanted[0] in map(str, range(1, len(first) + 1))

    def rows(self, records: Iterable[Record], advice: str = "") -> Iterator[Row]:
        """Key each row's cells by `columns`, or else by number.

        `advice` ends the error for a row of the wrong width.
        """
        if not (filled := [(place, cells) for place, cells in records if any(map(str.strip, cells))]):
            return
        width = Counter(len(cells) for _, cells in filled).most_common(1)[0][0]
        for place, cells in filled:
            if len(cells) != width:
                raise ProbelineError(
                    f"{place}: most rows have {width} columns, but this one has {len(cells)}. Fill each column{advice}."
                )
        names = self._names(width, filled[0][0])
        for place, cells in filled[self._has_header(filled) :]:
            yield place, {name: cells[column] for name, column in names.items()}

    def _names(self, width: int, place: str) -> dict[str, int]:
        if beyond := [name for name, number in self.columns.items() if abs(number) > width]:
            raise ProbelineError(f"{place} has {width} columns, so `columns` cannot put {beyond[0]} there. Correct it.")
        names = {name: number - 1 if number > 0 else width + number for name, number in self.columns.items()}
        if len({*names.values()}) < len(names):
            raise ProbelineError(f"{place} has {width} columns, and `columns` gives one of them two names. Remove one.")
        return {str(column + 1): column for column in range(width) if column not in names.values()} | names

    def _has_header(self, records: list[Record]) -> bool:
        if self.header is not None:
            return self.header
        (place, first), *rest = records
        known = {name.casefold() for name in (*self.columns, *TEXT_COLUMNS, *WORDS_COLUMNS)}
        odd = [
            (cell, below)
            for cell, *below in zip(*([cell.strip() for cell in cells] for _, cells in records), strict=True)
            if cell and cell not in below and not is_number(cell)
        ]
        if any(cell.casefold() in known for cell, _ in odd):
            remark(f"{place} was read as a header.")
            return True
        if rest and any(all(map(is_number, below)) or 5 * len({*below}) <= len(below) for _, below in odd):
            raise ProbelineError(
                f"{place}: '{', '.join(first)[:60]}' is unlike the rows below it, and could be a header. "
                "Give the dataset `header: true` or `header: false`."
            )
        return False
