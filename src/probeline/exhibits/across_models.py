"""An experiment's main result for all its models at once, one line each."""

from functools import partial

import pandas as pd

from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.forest import axis_of, forest
from probeline.exhibits.names import label, telling_apart, title
from probeline.exhibits.plots import Plot
from probeline.exhibits.style import Drawing, Size, markings
from probeline.store.table import final_models, first_fits

LEAST_MODELS = 4
_PANEL = ["property", "dataset", "train_dataset", "view", "method", "layer", "position", "group"]


def across_models(excerpt: Excerpt, rows: pd.DataFrame, caption: str, layers_differ: bool = False) -> Plot:
    """`rows` are the results to draw. With `layers_differ`, each model has its own layer, which its line names."""
    rows = first_fits(rows[rows.model.isin(final_models(excerpt.provenance))])
    keys = [key for key in _PANEL if not (layers_differ and key == "layer")]
    is_wanted = excerpt.exhibit or rows.model.nunique() >= LEAST_MODELS
    return Plot("all_models", partial(_draw, keys=keys, caption=caption), rows if is_wanted else rows[:0], keys)


def _draw(rows: pd.DataFrame, size: Size, keys: list[str], caption: str) -> Drawing | None:
    if rows.empty:
        return None
    varying, records = telling_apart(rows, keys), rows.to_dict("records")
    lines = [label(row, ["model"] if "layer" in keys else ["model", "layer"]) for row in records]
    names = [": ".join(filter(None, [label(row, varying), axis_of(row["metric"])])) for row in records]
    looks = markings("condition", rows.condition.unique())
    if [*looks] == ["vanilla"]:
        looks = {"vanilla": looks["vanilla"]._replace(label="")}
    shown = rows.assign(measure=rows.metric, panel=names, line=lines, series=rows.condition)
    figure = forest(shown, title(rows.iloc[0], [key for key in keys if key not in varying]), size, looks)
    return Drawing(figure, f"{caption} Whiskers are 95% intervals over sentences or items, and not over seeds.", rows)
