"""The short tables of a probe experiment."""

from collections.abc import Iterator

import pandas as pd

from probeline.report.summary import Line, Numbers, Summary
from probeline.store.table import family_of


def best_layers(rows: pd.DataFrame) -> Iterator[Summary]:
    numbers = Numbers(rows)
    dev = rows[rows.metric == "dev_accuracy"]
    for (family, dataset, view), part in dev.groupby([family_of(dev), "dataset", "view"], sort=False):
        lines: list[Line] = []
        for (model, property, method), curve in part.groupby(["model", "property", "method"], sort=False):
            cell = {"model": model, "dataset": dataset, "view": view, "property": property}
            best = cell | {"method": method, "layer": curve.layer[curve.value.idxmax()], "condition": "probe"}
            lines.append(
                {
                    "model": "" if model == family else model,
                    "property": property,
                    "probe": method,
                    "layer": best["layer"],
                    "accuracy": numbers.get("accuracy", best),
                    "majority": numbers.get("accuracy", cell, condition="majority"),
                    "word identity": numbers.get("accuracy", cell, condition="word_identity"),
                    "random weights": numbers.get("accuracy", best, condition="random_model"),
                    "selectivity": numbers.get("selectivity", best),
                    "unseen forms": numbers.get("accuracy", best, group="unseen_forms"),
                    "ambiguous forms": numbers.get("accuracy", best, group="ambiguous_forms"),
                }
            )
        yield Summary(
            f"Probe at the best layer: {family} on {dataset} ({part.split.iloc[0]}, {view})",
            "Accuracy in per cent, with no edit, at the layer that is best on dev. Selectivity is accuracy minus "
            "control-task accuracy. Unseen and ambiguous forms are words that training never saw, or saw with "
            "several labels.",
            lines,
        )
