"""The short tables of a probe experiment."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from probeline.exhibits.probe_metrics import METRICS
from probeline.exhibits.summary import Line, Number, Summary, capital, number
from probeline.kinds.shared.config import OnActivations
from probeline.kinds.shared.probed import FIT, at_best, main_scores, own_metrics, whole
from probeline.store.table import family_of, first_fits

_BASELINES = {"majority": "majority", "word_identity": "word identity", "next_word": "next word"}
_SKYLINES = {"skyline": "fine-tuned", "published": "published"}
_FURTHER = {name: (metric.axis, metric.digits) for name, metric in METRICS.items()} | {
    "description_length": ("description length (kbit)", 1),
    "hypervolume": ("hypervolume (%)", 1),
    "uas_with_root": ("UAS with punctuation and the given root (%)", 1),
    "centre_of_gravity": ("centre of gravity", 1),
    "expected_layer": ("expected layer", 1),
}


def probe_tables(table: pd.DataFrame, experiment: OnActivations) -> Iterator[Summary]:
    rows = first_fits(table[table.train_dataset == ""])
    for (family, dataset, view), part in rows.groupby([family_of(rows), "dataset", "view"], sort=False):
        best = at_best(main_scores(part[part.condition == "probe"]), part)
        if best.empty:
            continue
        where, fits = f"{family} on {dataset} ({best.split.iloc[0]}, {view})", best.to_dict("records")
        cells = dict(iter(part.groupby(["model", "property"], sort=False)))
        heads = [
            {
                "model": "" if fit["model"] == family else fit["model"],
                "property": fit["property"],
                "probe": fit["method"],
            }
            for fit in fits
        ]
        lines = [head | _best(cells[fit["model"], fit["property"]], fit) for head, fit in zip(heads, fits, strict=True)]
        for metric in best.metric.unique():
            help = f"{METRICS[metric].help} In per cent, with no edit, at the layer that is best on dev."
            if metric in ("accuracy", "r2"):
                help += " Selectivity is that minus the score on the control task."
            if metric == "accuracy":
                help += " Unseen and ambiguous forms are words that training never saw, or saw with several labels."
            if metric == "uuas":
                help += " Perturbed masking is not run on dev, and is shown at its last layer."
            metric_lines = [line for line, fit in zip(lines, fits, strict=True) if fit["metric"] == metric]
            yield Summary(f"{capital(METRICS[metric].title)} at the best layer: {where}", help, metric_lines, family)
        further = _FURTHER | {name: (name, 3) for name in own_metrics(part, experiment)}
        yield Summary(
            f"Further measures: {where}",
            "Each at the layer that is best on dev, among those where it was measured. Compression and description "
            "length are those of the training labels.",
            [
                head | line
                for head, fit in zip(heads, fits, strict=True)
                for line in _further(cells[fit["model"], fit["property"]], fit, further)
            ],
        )
        yield Summary(
            f"Over probe seeds: {where}",
            "At the first seed's best layer. The spread is over seeds alone, on the same scored rows.",
            [head | line for head, fit in zip(heads, fits, strict=True) for line in _seeds(table, fit)],
        )


def _best(cell: pd.DataFrame, fit: dict[Any, Any]) -> Line:
    rows = cell[(cell.measure == "") & (cell.step == "") & cell.method.isin(["", fit["method"]])]
    score, at = {"metric": fit["metric"], "group": "all"}, {"layer": fit["layer"], "condition": "probe"}
    return {
        "layer": fit["layer"],
        METRICS[fit["metric"]].title: number(rows, 1, **score, **at),
        **{name: number(rows, 1, **score, condition=condition) for condition, name in _BASELINES.items()},
        "random weights": number(rows, 1, **score, **at | {"condition": "random_model"}),
        **{name: number(rows, 1, **score, condition=condition) for condition, name in _SKYLINES.items()},
        "selectivity": number(rows, 1, **score | {"metric": "selectivity"}, **at),
        "unseen forms": number(rows, 1, **score | {"group": "unseen_forms"}, **at),
        "ambiguous forms": number(rows, 1, **score | {"group": "ambiguous_forms"}, **at),
    }


def _further(cell: pd.DataFrame, fit: dict[Any, Any], known: dict[str, tuple[str, int]]) -> Iterator[Line]:
    shown = (fit["metric"], "selectivity", "gain_over_random_model")
    rows = whole(cell[(cell.method == fit["method"]) & cell.metric.isin(known) & ~cell.metric.isin(shown)])
    for (metric, versus), metric_rows in rows.groupby(["metric", "versus"], sort=False):
        (title, digits), layer = known[metric], next(iter(at_best(metric_rows, cell).layer), "")
        floor = next((name for name in ("word_identity", *_BASELINES) if (metric_rows.condition == name).any()), "")
        yield {
            "measure": title
            + (f", by {versus}" if metric == "hypervolume" else f", over {versus}" * bool(versus)).replace("_", " "),
            "layer": layer,
            "value": number(metric_rows, digits, condition="probe", layer=layer),
            "random weights": number(metric_rows, digits, condition="random_model", layer=layer),
            "baseline": number(metric_rows, digits, condition=floor),
            "which is": _BASELINES.get(floor, ""),
        }


def _seeds(table: pd.DataFrame, fit: dict[Any, Any]) -> Iterator[Line]:
    if not fit["probe_seed"]:
        return
    same = [*FIT, "layer", "condition", "measure"]
    rows = whole(table[(table[same] == pd.Series(fit)[same]).all(axis=1)])
    for metric, values in rows[rows.metric.isin([fit["metric"], "selectivity"])].groupby("metric", sort=False).value:
        spread = {"mean": values.mean(), "SD": values.std(), "lowest": values.min(), "highest": values.max()}
        numbers: Line = {name: Number(value, digits=2) for name, value in spread.items()}
        yield {
            "layer": fit["layer"],
            "measure": METRICS[metric].axis,
            "seeds": Number(len(values), digits=0),
            **numbers,
        }
