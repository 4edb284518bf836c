"""A reliability table, as figures and the report read it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from probeline.exhibits.names import label
from probeline.stats.scales import CHANGE, MEASURES
from probeline.store.measures import QUANTITY
from probeline.store.table import Table

_DETAILS = ("group", "method", "eraser", "layer", "position", "view")


class Spread:
    def __init__(self, table: Table) -> None:
        self.rows, self.provenance = table
        rows, last = self.rows, self.provenance["last"]
        self.families: list[str] = list(last)
        self.final = rows[rows.checkpoint == rows.model.map(last)]
        """The rows of each family's last checkpoint."""
        self.headlines = pd.DataFrame(self.provenance["headlines"], columns=QUANTITY)
        """The quantities that the report speaks of, each with a `name`."""
        names = pd.Series([self.describe(headline) for headline in self.provenance["headlines"]], dtype=str)
        for column, form in (("experiment", " in {}"), ("train_dataset", ", fitted on {}")):
            # The column is added to a name only where it tells two headlines apart.
            ambiguous = self.headlines.groupby(["model", names])[column].transform("nunique") > 1
            names = names.where(~ambiguous, names + self.headlines[column].map(form.format))
        self.headlines["name"] = names
        self._by_quantity = dict(iter(rows.groupby(QUANTITY, sort=False)))

    def describe(self, quantity: Mapping[str, Any]) -> str:
        """Name a quantity, as in "probe accuracy for upos on ewt (linear, layer 6)".

        If a total covers only some groups, the name lists them.
        """
        key, erased = dict(quantity), bool(quantity["eraser"])
        if key["group"] == "all":
            key["group"] = self.provenance["subsets"].get(key["experiment"], {}).get(key["dataset"], "")
        key["view"] = key["view"].removeprefix("unmasked")
        details = label(key, [*_DETAILS, *([] if erased else ["train_dataset"])])
        subject = f" {'without' if erased else 'for'} {key['property']}" if key["property"] else ""
        return f"{MEASURES[key['measure']].title}{subject} on {key['dataset']}" + (f" ({details})" if details else "")

    def of(self, quantity: Mapping[str, Any], metric: str, **changed: str) -> pd.DataFrame:
        """The rows of one quantity and metric."""
        rows = self._by_quantity.get(tuple(changed.get(column, quantity[column]) for column in QUANTITY), self.rows[:0])
        return rows[rows.metric == metric]

    def leading(self, family: str) -> pd.DataFrame:
        """All rows of a family's headlines, with their `name`."""
        return self.headlines[self.headlines.model == family].merge(self.rows, on=QUANTITY)

    def by_category(self, family: str) -> pd.DataFrame:
        """Return a family's final rows: by category for a diagnostic, and for all labels together otherwise."""
        rows = self.final[(self.final.model == family) & (self.final.condition != "random")]
        rows = rows[(rows.experiment != "") & ~rows.measure.str.endswith(CHANGE)]
        return rows[(rows.condition == "vanilla") | (rows.group == "all")]
