"""What a reliability table has decided of each quantity. Its tables, figures and sentences all ask here."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from probeline.exhibits.summary import Number
from probeline.kinds.reliability.spread import RESULT, Spread, names_of_results
from probeline.kinds.shared.families import side_of
from probeline.stats.scales import MEASURES


class Finding:
    """One quantity of a reliability table."""

    def __init__(self, spread: Spread, quantity: Mapping[str, Any]) -> None:
        self._spread, self.quantity, self.scale = spread, quantity, MEASURES[quantity["measure"]]

    def rows(self, metric: str, **changed: str) -> pd.DataFrame:
        return self._spread.of(self.quantity, metric, **changed)

    def number(self, metric: str, digits: int | None = None, versus: str = "", **changed: Any) -> Number:
        rows = self.rows(metric, **changed)
        if (rows := rows[rows.versus == versus]).empty:
            return Number()
        row = rows.iloc[0]
        return Number(row.value, row.ci_low, row.ci_high, self.scale.digits if digits is None else digits)

    def value(self, metric: str, versus: str = "", **changed: Any) -> float:
        return self.number(metric, versus=versus, **changed).value

    def text(self, value: float) -> str:
        return Number(value, digits=self.scale.digits).text

    @property
    def seeds(self) -> int:
        return int(self.rows("mean").n.iloc[0])

    @property
    def side(self) -> str:
        """On which side of no effect the mean may be claimed to be, or ""."""
        mean = self.number("mean")
        return side_of(mean.low, mean.high, self.value("p_holm"), self.scale.neutral)

    def difference(self, other: str) -> Number:
        """This family's mean minus that of the other."""
        found = self.number("difference", versus=other)
        return found._replace(is_claimed=bool(side_of(found.low, found.high, self.value("p_holm", other), 0)))

    def mean_of(self, family: str) -> Number:
        """The same result in this family, with the SD over its seeds."""
        where: dict[str, Any] = {"model": family, "checkpoint": self._spread.provenance["last"][family]}
        return self.number("mean", **where)._replace(sd=self.value("sd", **where))


def results_of(spread: Spread, with_loss: bool = False) -> pd.DataFrame:
    """The headlines of all families, each once, since each family has its own best layer. They have a `name`.

    They are keyed by the first of the compared families, whose rows hold the differences.
    """
    first = (spread.compared or spread.families)[0]
    losses = spread.final[(spread.final.measure == "held_out_loss") & (spread.final.metric == "mean") & with_loss]
    results = pd.concat([spread.headlines, losses])[RESULT].drop_duplicates().reset_index(drop=True)
    results = results.assign(model=first, checkpoint=spread.provenance["last"][first])
    return results.assign(name=names_of_results(results))


def differences(spread: Spread, results: pd.DataFrame) -> Iterator[tuple[Finding, Number]]:
    """Those of the results that are compared, each with its difference."""
    for quantity in results.to_dict("records") if spread.compared else []:
        assert spread.compared
        finding = Finding(spread, quantity)
        if not np.isnan((difference := finding.difference(spread.compared[1])).value):
            yield finding, difference
