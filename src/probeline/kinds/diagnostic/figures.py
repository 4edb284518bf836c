"""A diagnostic's scores by category, and what an eraser does to them."""

from pathlib import Path

import pandas as pd

from probeline.exhibits.across_models import across_models
from probeline.exhibits.forest import forest
from probeline.exhibits.names import label
from probeline.exhibits.style import CONDITIONS, Drawing, Drawings, Size
from probeline.stats.scales import CHANGE, MEASURES
from probeline.store.table import Table, family_of
from probeline.store.weights import repeated_seeds

_OF_ALL_MODELS = "Each model's score on all items. The dashed line means no preference."


def _totals(rows: pd.DataFrame) -> pd.DataFrame:
    totals = rows.metric.isin(["stereotype_score", "pair_accuracy"]) & (rows.group == "all")
    return rows[(rows.condition == "vanilla") & (totals | (rows.metric == "effect_size"))]


def drawings(table: Table, path: Path, size: Size) -> Drawings:
    yield from across_models(table, size, _totals, _OF_ALL_MODELS)
    rows = table.rows[
        table.rows.metric.isin(MEASURES) & ~table.rows.model.isin(repeated_seeds(table.provenance["models"]))
    ]
    for (family, dataset), scores in rows.groupby([family_of(rows), "dataset"], sort=False):
        scores = scores[scores.checkpoint == scores.checkpoint.iloc[-1]]
        several = scores.model.nunique() > 1
        titles = scores.metric.map(lambda metric: MEASURES[metric].title)
        scores = scores.assign(measure=scores.metric, line=scores.group, faint=several, panel=titles)
        title, changed = (
            f"{family if several else scores.model.iloc[0]} on {dataset}",
            scores.metric.str.endswith(CHANGE),
        )
        marks = "Each tick is one seed, at the last checkpoint." if several else "Whiskers are 95% intervals."
        plain = scores[scores.condition == "vanilla"]
        caption = f"Scores by category and method. The dashed line means no preference. {marks}"
        yield (
            ("scores", family, dataset),
            Drawing(forest(plain.assign(series=plain.method), title, size), caption, plain),
        )
        edited = scores[changed & ~scores.metric.isin([f"lm_score{CHANGE}", f"icat{CHANGE}"])]
        for eraser, part in edited.groupby(["property", "eraser", "layer", "view", "train_dataset"], sort=False):
            part = part.assign(series=part.condition, panel=part.panel + " (" + part.method + ")")
            name = f"{title}: {label(part.iloc[0], ['property', 'eraser', 'layer', 'view', 'train_dataset'])}"
            caption = f"The score under the edit, minus the score without it, on the same items. {marks}"
            figure = forest(part, name, size, {key: CONDITIONS[key] for key in part.condition.unique()})
            yield ("changes", family, dataset, *eraser[:3]), Drawing(figure, caption, part)
