"""An experiment's main result for all its models at once, one line each."""

from collections.abc import Callable

import pandas as pd

from probeline.exhibits.forest import forest
from probeline.exhibits.names import label
from probeline.exhibits.style import CONDITIONS, Drawing, Drawings, Size
from probeline.stats.scales import MEASURES
from probeline.store.table import Table, final_models, first_fits

LEAST_MODELS = 4
_PANEL = ["property", "dataset", "train_dataset", "view", "method", "layer", "position", "group"]


def across_models(
    table: Table, size: Size, main: Callable[[pd.DataFrame], pd.DataFrame], caption: str, layers_differ: bool = False
) -> Drawings:
    """`main` picks the rows to draw. With `layers_differ`, each model has its own layer, which its line names."""
    if len(models := final_models(table.provenance)) < LEAST_MODELS:
        return
    rows = main(first_fits(table.rows[table.rows.model.isin(models)]))
    keys = [key for key in _PANEL if not (layers_differ and key == "layer")]
    caption += " Whiskers are 95% intervals over sentences or items, and not over training seeds."
    for _, group in rows.groupby([*keys, "metric"], sort=False):
        first = group.iloc[0].replace({"all": "", "unmasked": ""})
        line = group.model + (", layer " + group.layer if layers_differ else "")
        panel = MEASURES[first.metric].title + " (%)" * MEASURES[first.metric].is_percent
        shown = group.assign(measure=group.metric, panel=panel, line=line, series=group.condition)
        looks = {name: CONDITIONS[name] for name in group.condition.unique()}
        if [*looks] == ["vanilla"]:
            looks = {name: look._replace(label="") for name, look in looks.items()}
        figure = forest(shown, label(first, keys), size, looks)
        yield ("all_models", *(first[key] for key in keys)), Drawing(figure, caption, group)
