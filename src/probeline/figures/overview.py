"""An experiment's main result for all its models at once, one line each."""

import pandas as pd

from probeline.config.experiments import DECIDING
from probeline.config.measures import MEASURES
from probeline.figures.forest import forest
from probeline.figures.style import CONDITIONS, Drawing, Drawings, Size
from probeline.store.probed import at_best, main_scores
from probeline.store.spread import label
from probeline.store.table import Table, final_models, first_fits

LEAST_MODELS = 4
_CAPTIONS = {
    "probe": "Each model's probe at the layer that is best on dev, which can differ between models.",
    "amnesic": "The loss that an erasure adds beyond each random edit, in nats. Use needs both to be above zero.",
    "diagnostic": "Each model's score on all items. The dashed line means no preference.",
}
_PANEL = ["property", "dataset", "train_dataset", "view", "method", "layer", "position", "group"]


def across_models(table: Table, size: Size) -> Drawings:
    kind, models = table.provenance["experiment"]["kind"], final_models(table.provenance)
    if kind not in _CAPTIONS or len(models) < LEAST_MODELS:
        return
    rows, keys = _main(first_fits(table.rows[table.rows.model.isin(models)]), kind), _PANEL
    if kind == "probe":
        keys = [key for key in keys if key != "layer"]
    caption = f"{_CAPTIONS[kind]} Whiskers are 95% intervals over sentences or items, and not over training seeds."
    for _, own in rows.groupby([*keys, "metric"], sort=False):
        first = own.iloc[0].replace({"all": "", "unmasked": ""})
        line = own.model + (", layer " + own.layer if kind == "probe" else "")
        panel = MEASURES[first.metric].title + " (%)" * MEASURES[first.metric].is_percent
        shown = own.assign(measure=own.metric, panel=panel, line=line, series=own.condition)
        looks = {name: CONDITIONS[name] for name in own.condition.unique()}
        if kind == "diagnostic":
            looks = {name: look._replace(label="") for name, look in looks.items()}
        figure = forest(shown, label(first, keys), size, looks)
        yield ("all_models", *(first[key] for key in keys)), Drawing(figure, caption, own)


def _main(rows: pd.DataFrame, kind: str) -> pd.DataFrame:
    if kind == "probe":
        return at_best(main_scores(rows[rows.condition.isin(["probe", "random_model"])]), rows)
    if kind == "amnesic":
        return rows[(rows.metric == "excess_damage") & rows.condition.isin(DECIDING) & (rows.group == "all")]
    totals = rows.metric.isin(["stereotype_score", "pair_accuracy"]) & (rows.group == "all")
    return rows[(rows.condition == "vanilla") & (totals | (rows.metric == "effect_size"))]
