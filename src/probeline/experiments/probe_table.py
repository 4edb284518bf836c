"""Table rows from probes' predictions."""

import numpy as np

from probeline.experiments.cell import Cell
from probeline.reliability.measure import mean_of
from probeline.stats import Bootstrap, Estimate
from probeline.store.records import Record


def add_probes(cell: Cell, fits: dict[str, Record], random_fits: dict[str, Record]) -> None:
    """Both are by the probe's name; `random_fits`, on the model with random weights, may be empty."""
    first = next(iter(fits.values()))
    rows, classes, seen = first.under("rows"), first.arrays["classes"], first.arrays["labels_seen"]
    gold, control_gold = rows["label"], classes[first.arrays["control_label"]]
    items = cell.items["probe"] = rows | {"labels_seen": seen, "control_label": control_gold}
    masks = {"all": seen >= 0, "unseen_forms": seen == 0, "ambiguous_forms": seen > 1}
    groups = {name: (mask, Bootstrap(rows["cluster"][mask], cell.seed)) for name, mask in masks.items() if mask.any()}

    def add(metric: str, values: np.ndarray, least: float, **key: str) -> None:
        for group, (mask, bootstrap) in groups.items():
            cell.add(metric, bootstrap.mean(values[mask]).clip(least, 100), group=group, **key)
            if key["condition"] == "probe":
                measure = mean_of(values[mask], rows["cluster"][mask])
                judged = (metric, group) == ("accuracy", "all")
                cell.keep(measure.judging(rows["row"], values > 0) if judged else measure)

    def accuracy(predicted: np.ndarray, truth: np.ndarray, **key: str) -> np.ndarray:
        labels = items[":".join(key.values())] = classes[predicted]
        add("accuracy", correct := 100.0 * (labels == truth), 0, **key)
        return correct

    for baseline, predicted in first.under("baselines").items():
        accuracy(predicted, gold, condition=baseline)
    for method, fit in fits.items():
        for layer in fit.info["layers"]:
            at = {"method": method, "layer": layer}
            own = fit.under(f"layers/{layer}")
            real = accuracy(own["probe/predicted"], gold, condition="probe", **at)
            control = accuracy(own["control_task/predicted"], control_gold, condition="control_task", **at)
            add("selectivity", real - control, -100, condition="probe", **at)
            on_dev = Estimate(fit.info["layers"][layer]["dev_accuracy"], n=fit.info["counts"]["dev"]["labelled_rows"])
            cell.add("dev_accuracy", on_dev, condition="probe", **at)
            _describe(cell, fit.info["layers"][layer], {"probe": "probe", "control_task": "control_task"}, at)
            if random := random_fits.get(method):
                predicted = random.arrays[f"layers/{layer}/probe/predicted"]
                untrained = accuracy(predicted, gold, condition="random_model", **at)
                add("gain_over_random_model", real - untrained, -100, condition="probe", **at)
                _describe(cell, random.info["layers"][layer], {"probe": "random_model"}, at)

    cell.counts = first.info["counts"]
    cell.add("classes", Estimate(len(classes)))
    if unseen := int((~np.isin(gold, classes)).sum()):
        cell.note(f"scored rows whose label is not in training count as errors ({unseen}).")
    for split, counts in cell.counts.items():
        if lost := counts["words_without_pieces"]:
            cell.note(f"{split} words that the tokenizer turns into no piece have no row ({lost}).")


def _describe(cell: Cell, summaries: dict[str, dict], conditions: dict[str, str], at: dict[str, str]) -> None:
    for fitted, condition in conditions.items():
        summary, where = summaries[fitted], f"the {at['method']} fit ({condition}) at layer {at['layer']}"
        if not summary.get("converged", True):
            cell.note(f"{where} did not converge. Raise `max_passes`.")
        if fitted == "probe" and "penalty" in summary:
            cell.add("penalty", Estimate(summary["penalty"]), condition=condition, **at)
            if summary["weakest_penalty"]:
                cell.note(f"{where} chose the weakest penalty on offer. A weaker one in `penalties` may do better.")
