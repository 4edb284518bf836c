"""A table's rows with what may be claimed of them: for each run, and as each family's mean."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.names import shown
from probeline.kinds.shared.families import Family, family_means, rivals, side_of, sort_results
from probeline.stats.scales import MEASURES
from probeline.store.measures import Measured, Quantity, read_measures
from probeline.store.table import KEY, RUN, Table, final_models, of_probe_seed
from probeline.store.weights import repeated_seeds

_OF_RESULT = [column for column in KEY if column not in ("model", "family", "layer_numbering", *RUN)]
MEANS_HELP = " A mean over a family's runs has the SD over seeds, and an interval that covers seeds too."
_ADDED = ["low", "high", "sd", "side", "tests", "among"]


class Decided:
    """The rows have further columns, which are filled for the metrics that are decided.

    `side` is the claim, and `tests` the size of its correction. The interval holds for as many results as the row is
    `among`. A family's mean has the number of its `runs`, and their `sd` over seeds.
    """

    def __init__(self, excerpt: Excerpt, metrics: Collection[str], picked_by: Sequence[str] = ()) -> None:
        """`picked_by` are the columns in which a headline is picked on the reported rows, for want of others."""
        self._excerpt, self._metrics, self._picked_by = excerpt, metrics, picked_by
        repeated = repeated_seeds(excerpt.provenance["models"])
        self.families = {
            name: family for name, family in final_models(excerpt.provenance).items() if name not in repeated
        }
        """The family of each model that counts: the distinct seeds, at the last checkpoint."""

    @cached_property
    def _results(self) -> dict[Path, list[Measured]]:
        return {
            path: [result for result in read_measures(path) if result.row["metric"] in self._metrics]
            for path in self._excerpt.tables
        }

    @cached_property
    def by_run(self) -> pd.DataFrame:
        parts = []
        for path, table in self._excerpt.tables.items():
            runs: dict[tuple[str, str], list[Measured]] = {}
            for result in self._results[path]:
                runs.setdefault((result.row["model"], result.row.get("probe_seed", "")), []).append(result)
            lines = [
                line | {"model": model, "probe_seed": seed}
                for (model, seed), results in runs.items()
                for line in self._decisions(results, table)
            ]
            parts.append(_with(table.rows.assign(runs=1), lines, ["model", "probe_seed"]))
        return self._excerpt.select(pd.concat(parts, ignore_index=True))

    def each_probe_seed(self) -> Iterator[tuple[str, pd.DataFrame]]:
        rows = self.by_run[self.by_run.model.isin(self.families)]
        for seed in [seed for seed in rows.probe_seed.unique() if seed] or [""]:
            yield seed, of_probe_seed(rows, seed)

    @cached_property
    def by_family(self) -> pd.DataFrame:
        """Here `model` is the family. A mean of several runs has an interval only for the metrics that are decided."""
        parts = []
        for path, table in self._excerpt.tables.items():
            rows = table.rows[table.rows.model.isin(self.families)]
            groups = rows.assign(model=rows.model.map(self.families)).groupby(["model", *_OF_RESULT], sort=False)
            firsts = {column: (column, "first") for column in ("ci_low", "ci_high", "n", "layer_numbering")}
            means = groups.agg(value=("value", "mean"), runs=("value", "size"), **firsts).reset_index()
            means.loc[means.runs > 1, ["ci_low", "ci_high"]] = np.nan
            results = [result for result in self._results[path] if result.row["model"] in self.families]
            means = means.assign(**dict.fromkeys(["family", *RUN], ""))
            parts.append(_with(means, list(self._decisions(results, table)), ["model"]))
        return self._excerpt.select(pd.concat(parts, ignore_index=True))

    @cached_property
    def means_and_runs(self) -> pd.DataFrame:
        """For a table: the mean of each family with several runs, and then each model under the first probe seed."""
        means = self.by_family[self.by_family.groupby("model").runs.transform("max") > 1]
        return pd.concat(
            [means.assign(is_mean=True), of_probe_seed(self.by_run, "0").assign(is_mean=False)], ignore_index=True
        )

    def _decisions(self, results: list[Measured], table: Table) -> Iterator[dict[str, object]]:
        families: dict[Quantity, Family] = sort_results([("", result) for result in results])
        among = rivals(families, self._picked_by)
        for quantity, mean in family_means(families, {"": table.rows}, among).items():
            row, (_, low, high, _) = families[quantity].everyone[0].row, mean.estimate
            side = side_of(low, high, mean.p_holm, MEASURES[quantity.measure].neutral)
            added = dict(zip(_ADDED, (low, high, mean.sd, side, mean.tests, among[quantity]), strict=True))
            yield {column: row.get(column, "") for column in _OF_RESULT} | {"model": quantity.model} | added


def _with(rows: pd.DataFrame, lines: list[dict[str, object]], run: list[str]) -> pd.DataFrame:
    key = [*run, *_OF_RESULT]
    decisions = pd.DataFrame(lines, columns=[*key, *_ADDED]).astype(
        dict.fromkeys(_ADDED, float) | dict.fromkeys([*key, "side"], str)
    )
    rows = rows.merge(decisions, "left", key)
    is_decided = rows.among.notna()
    rows = rows.assign(
        ci_low=rows.low.where(is_decided, rows.ci_low), ci_high=rows.high.where(is_decided, rows.ci_high)
    )
    return rows.drop(columns=["low", "high"]).fillna({"side": "", "tests": 0, "among": 1})


def name_of_mean(row: pd.Series) -> str:
    """What a table calls the model of a row of `means_and_runs`."""
    return f"{shown('model', row.model)}, mean" if row.is_mean else row.model


def of_runs(row: pd.Series) -> str:
    """What a headline's sentence says of a family's mean."""
    runs = int(row.get("runs", 1))
    return f" These are means of {runs} runs, and the interval covers seeds too." * (runs > 1)


def sd_of(row: pd.Series) -> str:
    sd = row.get("sd", np.nan)
    return "" if np.isnan(sd) else f"{sd:.{MEASURES[row.metric].digits}f}"
