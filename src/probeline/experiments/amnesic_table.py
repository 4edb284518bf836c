"""What one cell adds to an amnesic experiment's table: its rows, its caps, and the evidence for its verdicts."""

from typing import Any

import numpy as np

from probeline.config.layers import HEAD
from probeline.experiments.association import STRONG, Associations
from probeline.experiments.behaviour_table import BehaviourRows
from probeline.experiments.cell import Cell
from probeline.experiments.eraser_table import add_eraser
from probeline.experiments.examples import examples_of
from probeline.experiments.verdicts import Evidence
from probeline.stats import Estimate
from probeline.store.records import Record

NAMED_AT_MOST = 3


def add_erasers(
    cell: Cell, records: dict[str, dict[str, Record]], associations: Associations, settings: dict[str, Any], depth: int
) -> list[Evidence]:
    """`records` holds `erasers` and `behaviours` by the eraser's name, and `settings` are the table's."""
    experiment, fitted_on = settings["experiment"], cell.key["dataset"]
    dataset, split = settings["scored"][fitted_on]
    scored = {"dataset": dataset, "split": split, "train_dataset": "" if dataset == fitted_on else fitted_on}
    if not records["behaviours"]:
        for method, eraser in records["erasers"].items():
            cell.counts = eraser.info["counts"]
            add_eraser(cell, method, eraser, True, experiment["least_gain"])
            for layer, fit in eraser.info["layers"].items():
                cell.add("rank", Estimate(fit["rank"]), layer=layer, method=method, condition="amnesic")
        return []
    eraser, first = (next(iter(records[role].values())) for role in ("erasers", "behaviours"))
    cell.counts = eraser.info["counts"] | {"scored": first.info["counts"] | {"items": len(first.arrays["rows/row"])}}
    cell.caps = _caps(cell, settings["datasets"], scored)

    associated = []
    for name, (strength, rows) in associations.of(cell.key["property"]).items():
        cell.add("association", Estimate(strength, n=rows), group=name, split="train")
        if strength >= STRONG and name != experiment["given"]:
            role = ", the task's label" if name == experiment["target"] else ""
            associated.append(f"{name} (V = {strength:.2f}{role})")

    behaviour, evidence = BehaviourRows(cell, first, experiment, scored), []
    for method, eraser in records["erasers"].items():
        erases = settings["erases"][method]
        found = add_eraser(cell, method, eraser, erases, experiment["least_gain"])
        shown = examples_of(records["behaviours"][method], cell.seed)
        cell.examples += [cell.key | scored | {"method": method} | example for example in shown]
        for (layer, position), effect in behaviour.add(method, records["behaviours"][method], eraser).items():
            key = cell.key | scored | {"layer": layer, "position": position, "method": method}
            if erases:
                erasure = found[layer]._replace(transfer=np.nan) if scored["train_dataset"] else found[layer]
                pooled = experiment["rows"] == "sentence" and not {HEAD, str(depth)} & set(layer.split("+"))
                about = (associated[:NAMED_AT_MOST], experiment["given"], _decoded(cell, layer), pooled)
                evidence.append(Evidence(key, erasure, effect, *about))
    return evidence


def _decoded(cell: Cell, layer: str) -> bool:
    accuracies = [row for row in cell.rows if (row["metric"], row["group"]) == ("accuracy", "all")]
    majority = max((row["ci_high"] for row in accuracies if row["condition"] == "majority"), default=np.inf)
    probes = [row for row in accuracies if row["condition"] == "probe" and row["layer"] in layer.split("+")]
    return any(row["ci_low"] > majority for row in probes)


def _caps(cell: Cell, datasets: dict[str, Any], scored: dict[str, str]) -> str:
    def cap(dataset: str, split: str) -> str:
        config, masked = datasets[dataset]["config"], cell.key["view"] == "masked"
        units = {"max_tokens": "pieces"} | ({"max_masked_rows": "masked rows"} if masked else {})
        own = [f"{config[key][split]:,} {unit}" for key, unit in units.items() if split in config.get(key, {})]
        return f"cap {' and '.join(own)}" if own else "no cap"

    fitted_on, elsewhere = cell.key["dataset"], f" of {scored['dataset']}" if scored["train_dataset"] else ""
    training = cell.counts["train"]["labelled_rows"]
    return (
        f"{fitted_on}, {cell.key['view']}: {training:,} training rows ({cap(fitted_on, 'train')}), "
        f"{cell.counts['scored']['items']:,} items{elsewhere} scored ({cap(scored['dataset'], scored['split'])})"
    )
