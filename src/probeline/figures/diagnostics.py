"""A diagnostic's scores by category, and what an eraser does to them."""

from collections.abc import Iterator

import pandas as pd

from probeline.config.measures import CHANGE, MEASURES
from probeline.figures.forest import forest
from probeline.figures.style import CONDITIONS, Drawing, Size
from probeline.store.spread import label
from probeline.store.table import family_of


def drawings(rows: pd.DataFrame, size: Size) -> Iterator[tuple[tuple[str, ...], Drawing]]:
    rows = rows[rows.metric.isin(MEASURES)]
    for (family, dataset), own in rows.groupby([family_of(rows), "dataset"], sort=False):
        own = own[own.checkpoint == own.checkpoint.iloc[-1]]
        several = own.model.nunique() > 1
        titles = own.metric.map(lambda metric: MEASURES[metric].title)
        own = own.assign(measure=own.metric, line=own.group, faint=several, panel=titles)
        title, changed = f"{family if several else own.model.iloc[0]} on {dataset}", own.metric.str.endswith(CHANGE)
        marks = "Each tick is one seed, at the last checkpoint." if several else "Whiskers are 95% intervals."
        plain = own[own.condition == "vanilla"]
        caption = f"Scores by category and method. The dashed line means no preference. {marks}"
        yield (
            ("scores", family, dataset),
            Drawing(forest(plain.assign(series=plain.method), title, size), caption, plain),
        )
        edited = own[changed & ~own.metric.isin([f"lm_score{CHANGE}", f"icat{CHANGE}"])]
        for eraser, part in edited.groupby(["property", "eraser", "layer", "view", "train_dataset"], sort=False):
            part = part.assign(series=part.condition, panel=part.panel + " (" + part.method + ")")
            name = f"{title}: {label(part.iloc[0], ['property', 'eraser', 'layer', 'view', 'train_dataset'])}"
            caption = f"The score under the edit, minus the score without it, on the same items. {marks}"
            figure = forest(part, name, size, {key: CONDITIONS[key] for key in part.condition.unique()})
            yield ("changes", family, dataset, *eraser[:3]), Drawing(figure, caption, part)
