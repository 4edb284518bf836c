"""A short table of numbers picked from a tidy one."""

import math
from typing import NamedTuple

import pandas as pd

from probeline.store.table import KEY, RUN

# The model's name tells the others.
_MATCHED = [column for column in KEY if column not in ("split", "family", "layer_numbering", *RUN)]


class Number(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    digits: int = 1

    def _shown(self, value: float) -> str:
        return f"{value:z.{self.digits}f}".replace("-", "−")

    @property
    def text(self) -> str:
        return "–" if math.isnan(self.value) else self._shown(self.value)

    @property
    def interval(self) -> str:
        return "" if math.isnan(self.low) else f"{self._shown(self.low)} to {self._shown(self.high)}"


class PValue(Number):
    def _shown(self, value: float) -> str:
        least = 10**-self.digits
        return super()._shown(value) if value >= least else f"<{super()._shown(least)}"


Line = dict[str, str | Number]
"""A line's cells, by their column's heading."""


class Summary(NamedTuple):
    title: str
    help: str
    lines: list[Line]
    model: str = ""
    """The one that all lines are about, if no column tells."""

    @property
    def header(self) -> list[str]:
        """The columns in which any line has something."""
        return [
            name
            for name in self.lines[0]
            if any(getattr(line[name], "text", line[name]) not in ("", "–") for line in self.lines)
        ]


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(rows: pd.DataFrame, digits: int = 1, **where: str) -> Number:
    """Return the value and the interval of the first row that matches `where`."""
    rows = rows[(rows[list(where)] == pd.Series(where)).all(axis=1)]
    return Number(*rows.iloc[0][["value", "ci_low", "ci_high"]])._replace(digits=digits) if len(rows) else Number()


class Numbers:
    """Look up single rows. A key column that is not named is empty, and the split is the one reported."""

    def __init__(self, rows: pd.DataFrame) -> None:
        keys = zip(rows.split == "held_back", *(rows[column] for column in _MATCHED), strict=True)
        self._numbers = dict(zip(keys, zip(rows.value, rows.ci_low, rows.ci_high, strict=True), strict=True))

    def get(self, metric: str, key: dict[str, str], digits: int = 1, held_back: bool = False, **more: str) -> Number:
        where = {"group": "all"} | key | more | {"metric": metric}
        found = self._numbers.get((held_back, *(where.get(column, "") for column in _MATCHED)))
        return Number(*found, digits) if found else Number()
