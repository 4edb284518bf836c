"""Scores across seeds, and differences between methods, families and edits, each against its interval."""

import pandas as pd

from probeline.exhibits.forest import axis_of, forest
from probeline.exhibits.names import shown
from probeline.exhibits.style import Drawing, Size, markings
from probeline.kinds.reliability.spread import names_of_results
from probeline.stats.scales import CHANGE
from probeline.store.measures import QUANTITY


def _by_measure(rows: pd.DataFrame, without: list[str], difference: bool = False) -> pd.DataFrame:
    """Give the rows a panel for each measure. A line's name does not tell the columns `without`."""
    return rows.assign(
        panel=[axis_of(measure, difference) for measure in rows.measure], line=names_of_results(rows, without=without)
    )


def seeds(rows: pd.DataFrame, size: Size) -> Drawing | None:
    """Draw every run's score, and their mean. `rows` belong to one family, experiment and dataset."""
    rows = rows[rows.metric.isin(["score", "mean"])]
    if not rows[rows.metric == "score"].duplicated(QUANTITY).any():
        return None
    drawn = _by_measure(rows, ["dataset", "method"]).assign(series=rows.method, faint=rows.metric == "score")
    caption = "Each tick is one run. The marker is their mean, with its 95% interval over seeds and items."
    heading = f"Every run of {shown('model', rows.model.iloc[0])} on {shown('dataset', rows.dataset.iloc[0])}"
    return Drawing(forest(drawn, heading, size, markings("method", rows.method)), caption, rows)


def yardstick(rows: pd.DataFrame, size: Size) -> Drawing | None:
    rows = rows[(rows.measure == "held_out_loss") & rows.metric.isin(["score", "mean"])]
    if (rows.metric == "score").sum() < 2:
        return None
    lines = [shown("model", name) for name in rows.model]
    drawn = rows.assign(panel=axis_of("held_out_loss"), line=lines, series=rows.model, faint=rows.metric == "score")
    looks = {name: look._replace(label="") for name, look in markings("model", rows.model).items()}
    caption = (
        "The yardstick, in nats a piece. Each tick is one seed; the whiskers also cover the choice of sentences. Ticks "
        "that lie together are equally good models. Losses compare only under the same tokenizer and objective."
    )
    return Drawing(
        forest(drawn, f"Held-out loss on {shown('dataset', rows.dataset.iloc[0])}", size, looks), caption, rows
    )


def methods(rows: pd.DataFrame, size: Size) -> Drawing | None:
    rows = rows[(rows.metric == "method_difference") & ((rows.group == "all") | (rows.measure == "effect_size"))]
    if rows.empty:
        return None
    pairs = [
        f"{shown('method', first)} minus {shown('method', second)}"
        for first, second in zip(rows.method, rows.versus, strict=True)
    ]
    drawn = _by_measure(rows, ["method"], difference=True).assign(series=pairs)
    caption = "How the result moves with the method, for the same models and items, with 95% intervals."
    heading = f"Does the method matter for {shown('model', rows.model.iloc[0])}?"
    return Drawing(forest(drawn, heading, size, markings("", pairs), zero=True), caption, rows)


def erasure(rows: pd.DataFrame, size: Size) -> Drawing | None:
    rows = rows[rows.measure.str.endswith(CHANGE) & ((rows.group == "all") | (rows.measure == f"effect_size{CHANGE}"))]
    rows = rows[~rows.measure.isin([f"lm_score{CHANGE}", f"icat{CHANGE}"])]
    if (bands := rows[rows.metric == "unedited_sd"]).empty:
        return None
    means = rows[rows.metric == "mean"].merge(bands[QUANTITY].assign(band=bands.value), "left", QUANTITY)
    drawn = _by_measure(means, []).assign(series=means.condition)
    caption = (
        "The mean change under the eraser and under each of its controls, with 95% intervals over seeds and "
        "items. A marker inside the grey band has moved the score by less than another seed does."
    )
    heading = f"Erasure against the seed in {shown('model', rows.model.iloc[0])}"
    return Drawing(forest(drawn, heading, size, markings("condition", means.condition.unique())), caption, means)
