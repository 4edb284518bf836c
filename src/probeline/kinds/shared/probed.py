"""A probe experiment's table, as figures and the report read it."""

from pathlib import Path
from typing import Any

import pandas as pd

from probeline.kinds.shared.config import OnActivations
from probeline.measures.own_settings import OwnMeasure
from probeline.store.tsv import read_tsv

FIT = ["model", "dataset", "view", "property", "method"]
MAIN = ["accuracy", "r2", "uuas", "root_accuracy"]
"""The metrics that serve as the main score of a task."""


def whole(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows that cover all scored rows of the dataset that was fitted on, and are no point on a curve."""
    return rows[(rows.group == "all") & (rows[["step", "train_dataset", "probed_layer"]] == "").all(axis=1)]


def main_scores(rows: pd.DataFrame) -> pd.DataFrame:
    return whole(rows[rows.metric.isin(MAIN) & (rows.measure == "")])


def at_best(rows: pd.DataFrame, table: pd.DataFrame, by: str = "dataset") -> pd.DataFrame:
    """Keep each fit's `rows` at the layer among them that is best on dev, or at the last if there is no dev score.

    `by` is the column that names the dataset fitted on.
    """
    fit = [by if column == "dataset" else column for column in FIT]
    dev = table[table.metric.str.startswith("dev_")][[*FIT, "layer", "value"]].set_axis([*fit, "layer", "dev"], axis=1)
    layers = rows.loc[rows.layer != "", [*fit, "layer"]].drop_duplicates().merge(dev, how="left")
    layers = pd.concat([layers.dropna(), layers[layers.dev.isna()][::-1]])
    best = layers.sort_values("dev", ascending=False, kind="stable").drop_duplicates(fit)
    return rows.merge(best[[*fit, "layer"]])


def read_items(table: Path, cell: dict[str, Any], kind: str) -> pd.DataFrame:
    """Read a per-item file of one of the provenance's `cells`."""
    return read_tsv(table.with_suffix("") / cell["items"][kind], dtype={"form": str})


def own_metrics(rows: pd.DataFrame, experiment: OnActivations) -> list[str]:
    """Return the metrics that the user's own measures gave."""
    names = [method.label for method in experiment.named_methods.values() if isinstance(method, OwnMeasure)]
    return list(rows.metric[rows.measure.isin(names)].unique())
