"""A probe experiment's table, as figures and the report read it."""

from pathlib import Path
from typing import Any

import pandas as pd

from probeline.corpus.shares import FOLDED
from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.probe_metrics import METRICS
from probeline.kinds.shared.config import OnActivations
from probeline.kinds.shared.decided import Decided
from probeline.measures.own_settings import OwnMeasure
from probeline.store.table import fitted_on
from probeline.store.tsv import read_tsv

SUBJECT = ["property", "model", "dataset", "train_dataset", "split", "view"]
FIT = ["model", "dataset", "train_dataset", "view", "property", "method"]
MAIN = ["accuracy", "r2", "uuas", "root_accuracy"]
"""The metrics that serve as the main score of a task."""
_OF_METRIC = {
    "auroc": " Guessing gives 50. Below that, the probe ranks the classes the wrong way round.",
    "recall_at_fpr": " The threshold stays as it was fixed on that dev split, so read this beside the false positives.",
    "false_positive_rate": " The threshold stays as it was fixed on that dev split.",
}


def whole(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows that cover all scored rows, and are no point on a curve or in a transfer matrix."""
    return rows[(rows.group == "all") & (rows.step == "") & (rows.probed_layer == "") & (rows.measure != "transfer")]


def main_scores(rows: pd.DataFrame) -> pd.DataFrame:
    return whole(rows[rows.metric.isin(MAIN) & (rows.measure == "")])


def at_best(rows: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Keep each fit's `rows` at the layer among them that is best on dev, or at the last if there is no dev score."""
    fit, dev = ["model", "fitted", "view", "property", "method"], table[table.metric.str.startswith("dev_")]
    rows, dev = rows.assign(fitted=fitted_on(rows)), dev.assign(fitted=fitted_on(dev), dev=dev.value)
    layers = (
        rows.loc[rows.layer != "", [*fit, "layer"]].drop_duplicates().merge(dev[[*fit, "layer", "dev"]], how="left")
    )
    layers = pd.concat([layers.dropna(), layers[layers.dev.isna()][::-1]])
    best = layers.sort_values("dev", ascending=False, kind="stable").drop_duplicates(fit)
    return rows.merge(best[[*fit, "layer"]]).drop(columns="fitted")


def decided_scores(excerpt: Excerpt) -> Decided:
    """The probes' main scores. Cross-validation reports every row, so it leaves none on which to choose a layer."""
    is_folded = (excerpt.rows.split == FOLDED).any()
    return Decided(excerpt, [*MAIN, "selectivity", "gain_over_random_model"], ["layer"] * bool(is_folded))


def choice_of_layer(rows: pd.DataFrame) -> str:
    """How the best layer of these rows is chosen, to follow "the layer that is"."""
    return "best on the tuning folds" if (rows.split == FOLDED).any() else "best on dev"


def transfer_help(rows: pd.DataFrame) -> str:
    """What the table and the figure of a transfer matrix both say of its `rows`."""
    score = " or ".join(METRICS[metric].title for metric in rows.metric.unique())
    return (
        f"The {score}, in per cent, of a probe that is fitted on one dataset and scored on each, at the layer that is "
        "best on its own dev split. The probes for one property have equally many training rows. Labels are matched "
        "by name, and one that training lacks is an error. Datasets differ in difficulty, so only scores on the same "
        "dataset are comparable."
    ) + _OF_METRIC.get(rows.metric.iloc[0], "")


def read_items(table: Path, cell: dict[str, Any], kind: str, dtype: type | None = None) -> pd.DataFrame:
    """Read a per-item file of one of the provenance's `cells`."""
    return read_tsv(table.with_suffix("") / cell["items"][kind], dtype=dtype or {"form": str})


def own_metrics(rows: pd.DataFrame, experiment: OnActivations) -> list[str]:
    """Return the metrics that the user's own measures gave."""
    names = [method.label for method in experiment.named_methods.values() if isinstance(method, OwnMeasure)]
    return list(rows.metric[rows.measure.isin(names)].unique())
