"""Which figures an amnesic experiment gets."""

from pathlib import Path

import pandas as pd

from probeline.erasers.settings import DECIDING
from probeline.exhibits.across_models import across_models
from probeline.exhibits.style import Drawings, Size
from probeline.kinds.amnesic.config import AmnesicExperiment
from probeline.kinds.amnesic.excerpt import Excerpt
from probeline.kinds.amnesic.figures import bars, curves, erasure, groups, maps
from probeline.store.table import Table, drawn_models, first_fits, read_verdicts

_OF_ALL_MODELS = "The loss that an erasure adds beyond each random edit, in nats. Use needs both to be above zero."


def _excess_damage(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[(rows.metric == "excess_damage") & rows.condition.isin(DECIDING) & (rows.group == "all")]


MOST_SITES = 3  # for figures with a bar or a panel for each layer and position


def drawings(table: Table, path: Path, size: Size) -> Drawings:
    yield from across_models(table, size, _excess_damage, _OF_ALL_MODELS)
    rows, experiment = first_fits(table.rows), AmnesicExperiment.of(table.provenance)
    rows = rows[rows.model.isin(drawn_models(table.provenance))]
    verdicts = first_fits(read_verdicts(path))
    fitted_on = rows.train_dataset.where(rows.train_dataset != "", rows.dataset)
    for cell, part in rows.groupby([rows.model, fitted_on, rows.view], sort=False):
        if not experiment.has_behaviour:
            yield ("erasure", *cell), erasure.fresh_probes(part, size)
            continue
        whole = Excerpt(part, verdicts, experiment.behaviour)
        sites = part[(part.metric == "rank") & (part.condition == "amnesic")].drop_duplicates(
            ["method", "layer", "position"]
        )
        crowded = sites.method.value_counts().loc[lambda counts: counts > MOST_SITES].index
        few = whole._replace(rows=part[~part.method.isin(crowded)])
        yield ("amnesic", *cell), bars.bars(few, size)
        if sites.position.nunique() > 1:
            for property, property_rows in part.groupby("property", sort=False):
                for method in property_rows.method[property_rows.metric == "excess_damage"].unique():
                    excerpt = whole._replace(rows=property_rows[property_rows.method == method])
                    yield ("positions", *cell, property, method), maps.positions(excerpt, size)
        elif sites.method.duplicated().any():
            yield ("layers", *cell), curves.layers(whole, size)
        yield ("recovery", *cell), maps.recovery(whole, size)
        yield ("rounds", *cell), curves.rounds(whole, size)
        yield ("labels", *cell), groups.labels(few, size)
        yield ("gaps", *cell), groups.gaps(few, size)
