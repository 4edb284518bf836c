"""A kind's figures, before they are drawn."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from probeline.exhibits.style import Drawing, Size
from probeline.store.table import family_of, fitted_on


class Plot(NamedTuple):
    name: str
    """An exhibit's `show` and the names of its files say this."""
    draw: Callable[[pd.DataFrame, Size], Drawing | None]
    """It gives None where the rows have nothing for it."""
    rows: pd.DataFrame
    per: Sequence[str] = ()
    """An experiment gets one figure for each combination of these columns, or of `family` and `fitted_on`."""
    joins: bool = True
    """Whether an exhibit can have several such combinations, as panels."""

    def cells(self) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
        """Each combination, with its rows."""
        derived = {"family": family_of, "fitted_on": fitted_on}
        keys = [derived[key](self.rows) if key in derived else self.rows[key] for key in self.per]
        for values, rows in self.rows.groupby(keys, sort=False) if keys else [((), self.rows)]:
            yield dict(zip(self.per, values, strict=True)), rows
