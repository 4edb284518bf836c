"""The short tables of the report, picked from an experiment's tidy table."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

_CELL = ["model", "dataset", "view"]


class Number(NamedTuple):
    text: str
    interval: str = ""


class Summary(NamedTuple):
    title: str
    help: str
    header: list[str]
    lines: list[list[str | Number]]


def _number(rows: pd.DataFrame, digits: int = 1, **where: str) -> Number:
    for column, value in where.items():
        rows = rows[rows[column] == value]
    if rows.empty:
        return Number("–")
    (row,) = rows.itertuples()
    value, low, high = (f"{one:z.{digits}f}".replace("-", "−") for one in (row.value, row.ci_low, row.ci_high))
    return Number(value, "" if pd.isna(row.ci_low) else f"{low} to {high}")


def _probes(rows: pd.DataFrame, title: str, help: str) -> Summary:
    lines: list[list[str | Number]] = []
    names = {"probe": "accuracy", "majority": "majority", "word_identity": "word identity"}
    if "random_model" in set(rows.condition):
        names["random_model"] = "random weights"
    for (property, method), curve in rows[rows.metric == "dev_accuracy"].groupby(["property", "method"], sort=False):
        layer = curve.layer[curve.value.idxmax()]
        own = rows[(rows.property == property) & rows.method.isin([method, ""]) & rows.layer.isin([layer, ""])]
        accuracy = own[own.metric == "accuracy"]
        lines.append(
            [
                property,
                method,
                Number(layer),
                *(_number(accuracy, condition=condition, group="all") for condition in names),
                _number(own, metric="selectivity", group="all"),
                *(_number(accuracy, condition="probe", group=group) for group in ("unseen_forms", "ambiguous_forms")),
            ]
        )
    header = ["property", "probe", "layer", *names.values(), "selectivity"]
    return Summary(title, help, [*header, "unseen forms", "ambiguous forms"], lines)


def probe_summaries(rows: pd.DataFrame) -> Iterator[Summary]:
    for (model, dataset, view), part in rows.groupby(_CELL, sort=False):
        yield _probes(
            part,
            f"Best layer: {model} on {dataset} ({part.split.iloc[0]}, {view})",
            "Accuracy in per cent at the layer that is best on dev. Selectivity is accuracy minus control-task "
            "accuracy. The last two columns score only words that training never saw, or saw with several labels.",
        )


def amnesic_summaries(rows: pd.DataFrame) -> Iterator[Summary]:
    controls = ("random", "random_matched")
    for (model, dataset, view), part in rows.groupby(_CELL, sort=False):
        split = part.split.iloc[0]
        where = f"{model} on {dataset} ({split}, {view})"
        behaviour: list[list[str | Number]] = []
        erasure: list[list[str | Number]] = []
        for (property, method), _ in part[part.condition == "amnesic"].groupby(["property", "method"], sort=False):
            own = part[(part.property == property) & part.method.isin([method, ""])]
            behaviour.append(
                [
                    property,
                    method,
                    _number(own, 0, metric="rank", condition="amnesic"),
                    *(_number(own, metric="lm_accuracy", condition=one) for one in ("vanilla", "amnesic", *controls)),
                    *(_number(own, 2, metric="excess_damage", condition=one) for one in controls),
                ]
            )
            views = ("prior", "before", "after")
            erasure.append(
                [
                    property,
                    method,
                    *(_number(own, metric=f"probe_accuracy_{one}", split="held_back") for one in views),
                    *(_number(own, metric="residual", split=one) for one in ("held_back", split)),
                ]
            )
        header = [
            "property",
            "eraser",
            "rank",
            "no edit",
            "erased",
            "random, same rank",
            "random, same displacement",
        ]
        yield Summary(
            f"Word prediction: {where}",
            "Accuracy in per cent. Excess damage is the loss after erasure minus the loss under that random "
            "edit, in nats: above zero, the erasure hurts more than the control.",
            [*header, "excess damage: same rank", "excess damage: same displacement"],
            behaviour,
        )
        yield Summary(
            f"Did the erasure work? {where}",
            "Accuracy of a fresh linear probe on training sentences that the eraser never saw. The residual is "
            "the share of that probe's log-loss gain over the class prior that survives, in per cent; under 10 "
            f"on the held-back sentences, the erasure is verified. On {split} it shows how well it transfers.",
            [
                "property",
                "eraser",
                "majority",
                "before",
                "after",
                "residual, held back",
                f"residual, {split}",
            ],
            erasure,
        )
        yield _probes(
            part, f"Probe at the head: {where}", "Accuracy in per cent, with no edit, from all training rows."
        )


SUMMARIES = {"probe": probe_summaries, "amnesic": amnesic_summaries}
