"""Scores across seeds, and differences between methods, families and edits, each against its interval."""

import pandas as pd

from probeline.exhibits.forest import forest, varying
from probeline.exhibits.style import CONDITIONS, SERIES, Drawing, Marking, Size
from probeline.kinds.reliability.spread import Spread
from probeline.stats.scales import CHANGE, MEASURES
from probeline.store.measures import QUANTITY

_WITHIN = ("group", "property", "layer", "position", "view", "train_dataset")


def _by_measure(rows: pd.DataFrame, columns: tuple[str, ...], prefix: str = "") -> pd.DataFrame:
    """Give the rows a panel for each experiment, dataset and measure. A panel's lines differ in `columns`."""
    parts = []
    for (experiment, dataset, measure), panel_rows in rows.groupby(["experiment", "dataset", "measure"], sort=False):
        panel = f"{prefix}{MEASURES[measure].title} on {dataset}" + (
            f" ({experiment})" if experiment not in ("", dataset) else ""
        )
        parts.append(panel_rows.assign(panel=panel, line=varying(panel_rows, columns)))
    return pd.concat(parts)


def seeds(rows: pd.DataFrame, size: Size) -> Drawing | None:
    """Draw every run's score, and their mean. `rows` belong to one family, experiment and dataset."""
    rows = rows[rows.metric.isin(["score", "mean"])]
    if not rows[rows.metric == "score"].duplicated(QUANTITY).any():
        return None
    shown = _by_measure(rows, _WITHIN).assign(series=rows.method, faint=rows.metric == "score")
    caption = (
        "Each tick is one run. The marker is their mean, and its whiskers are the 95% interval over seeds and items "
        "together. The dashed line means no effect."
    )
    return Drawing(forest(shown, f"{rows.model.iloc[0]}: every run", size), caption, rows)


def yardstick(spread: Spread, size: Size) -> Drawing | None:
    rows = spread.final[(spread.final.measure == "held_out_loss") & spread.final.metric.isin(["score", "mean"])]
    if (rows.metric == "score").sum() < 2:
        return None
    shown = _by_measure(rows, ("model",)).assign(series="", faint=rows.metric == "score")
    caption = (
        "The yardstick, in nats a piece. Each tick is one seed; the whiskers also cover the choice of sentences. Ticks "
        "that lie together are equally good models. Losses compare only under the same tokenizer and objective."
    )
    return Drawing(forest(shown, "Are the models equally good?", size), caption, rows)


def methods(spread: Spread, family: str, size: Size) -> Drawing | None:
    rows = spread.by_category(family)
    rows = rows[(rows.metric == "method_difference") & ((rows.group == "all") | (rows.measure == "effect_size"))]
    if rows.empty:
        return None
    shown = _by_measure(rows, _WITHIN, "difference in ").assign(series=rows.method + " minus " + rows.versus)
    caption = "How the result moves with the method, for the same models and items, with 95% intervals."
    return Drawing(forest(shown, f"{family}: does the method matter?", size, zero=True), caption, rows)


def erasure(spread: Spread, family: str, size: Size) -> Drawing | None:
    rows = spread.final[(spread.final.model == family) & spread.final.measure.str.endswith(CHANGE)]
    rows = rows[(rows.group == "all") | (rows.measure == f"effect_size{CHANGE}")]
    rows = rows[~rows.measure.isin([f"lm_score{CHANGE}", f"icat{CHANGE}"])]
    if (bands := rows[rows.metric == "unedited_sd"]).empty:
        return None
    means = rows[rows.metric == "mean"].merge(bands[QUANTITY].assign(band=bands.value), "left", QUANTITY)
    shown = _by_measure(means, (*_WITHIN, "eraser", "method")).assign(series=means.condition)
    looks = {key: CONDITIONS[key] for key in means.condition.unique()}
    caption = (
        "The mean change under the eraser and under each of its controls, with 95% intervals over seeds and "
        "items. A marker inside the grey band has moved the score by less than another seed does."
    )
    return Drawing(forest(shown, f"{family}: erasure against the seed", size, looks), caption, means)


def comparison(spread: Spread, size: Size) -> Drawing | None:
    names = {"difference": "t interval", "difference_multi_bootstrap": "Multi-Bootstrap"}
    rows = spread.final[spread.final.metric.isin(names) & (spread.final.condition != "random")]
    rows = rows[(rows.condition == "amnesic") | ~rows.measure.str.endswith(CHANGE)]
    if (rows := rows[(rows.condition == "vanilla") | (rows.group == "all")]).empty:
        return None
    first = rows.groupby(["experiment", "dataset", "measure"]).method.transform("first")
    rows = rows[(rows.method == first) | (rows.group == "all")]
    shown = _by_measure(rows, (*_WITHIN, "method", "eraser"), "difference in ").assign(series=rows.metric)
    looks = {metric: Marking(name, *style) for (metric, name), style in zip(names.items(), SERIES, strict=False)}
    caption = (
        "The difference between the two families' means, with 95% intervals over seeds and items. The t interval "
        "decides: with few seeds the Multi-Bootstrap can be too narrow or too wide. Categories show one method."
    )
    title = f"{rows.model.iloc[0]} minus {rows.versus.iloc[0]}"
    return Drawing(forest(shown, title, size, looks, zero=True), caption, rows)
