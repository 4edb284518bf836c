"""Table rows from probes' predictions."""

from collections import Counter, defaultdict
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import kendalltau

from probeline.errors import ProbelineError
from probeline.exhibits.probe_metrics import RANKED
from probeline.kinds.shared.cell import Cell
from probeline.kinds.shared.monitor_rows import add_monitors
from probeline.kinds.shared.sample import Sample
from probeline.probes.cross_validation import widening_in
from probeline.probes.labelled import is_continuous
from probeline.probes.scores import main_metric, main_score, pearson, spearman
from probeline.stats.intervals import Estimate
from probeline.store.records import Record

MOSTLY_UNSEEN = 0.5


class GroupScores(NamedTuple):
    by_group: dict[str, np.ndarray]
    """For each group, the score of each of its rows."""
    widening: float


def add_probes(
    cell: Cell, fits: dict[str, Record], random_fits: dict[str, Record], false_positive_rate: float | None = None
) -> None:
    """Add the rows of a cell's probes and baselines.

    Both dicts are by the probe's name. `random_fits` are the fits on the model with random weights, and may be empty.
    """
    first = next(iter(fits.values()))
    table = _ProbeTable(cell, first)
    for baseline in first.under("baselines"):
        table.score(first, f"baselines/{baseline}", condition=baseline)
    for method, fit in fits.items():
        table.add_fit(method, fit, random_fits.get(method))
    cell.counts = first.info["counts"]
    table.add_remarks()
    add_monitors(cell, fits, random_fits, false_positive_rate)


def lacking(cell: Cell, fit: Record) -> ProbelineError:
    """The error for a fit whose job found that the data lack the property."""
    subject = "property '{property}' of dataset '{dataset}', model '{model}'".format(**cell.key)
    return ProbelineError(f"{subject}: {fit.info['lacks']}")


def add_skyline(cell: Cell, fit: Record) -> None:
    """Add the skyline's score. `fit` is the record of the linear probe on the last layer of a fine-tuned model."""
    ((layer, _),), rows = fit.info["layers"].items(), fit.under("rows")
    predicted = _labels(fit, fit.arrays[name := f"layers/{layer}/probe/predicted"])
    cell.items["skyline"] = rows | {"skyline": predicted}
    values = main_score(predicted, rows["label"])
    Sample(cell, rows["cluster"]).widened(widening_in(fit, name)).add(
        main_metric(rows["label"]), values, condition="skyline"
    )
    if not np.array_equal(rows["label"], cell.items["probe"]["label"]):
        cell.note("the skyline is scored on other rows, since `max_tokens` counts the pieces of its own tokenizer.")


def _labels(fit: Record, predicted: np.ndarray) -> np.ndarray:
    return fit.arrays["classes"][predicted] if "classes" in fit.arrays else predicted


class _ProbeTable:
    def __init__(self, cell: Cell, first: Record) -> None:
        rows, self._seen = first.under("rows"), first.arrays.get("labels_seen")  # which whole texts lack
        self._cell, self._first, self._gold, self._metric = cell, first, rows["label"], main_metric(rows["label"])
        self._items = cell.items["probe"] = dict(rows)
        masks = {"all": np.ones(len(self._gold), bool)}
        if self._seen is not None:
            self._items |= {"labels_seen": self._seen, "control_label": _labels(first, first.arrays["control_label"])}
            if not is_continuous(self._gold):
                masks |= {"unseen_forms": self._seen == 0, "ambiguous_forms": self._seen > 1}
        self._groups = {
            name: (mask, Sample(cell, rows["cluster"][mask], rows["row"] if name == "all" else None))
            for name, mask in masks.items()
            if mask.any()
        }
        self._all = self._groups["all"][1]

    def score(self, fit: Record, name: str, **key: str) -> GroupScores:
        """Add the scores of the predictions that `fit` has under this name."""
        labels = self._items[":".join(key.values())] = _labels(self._first, fit.arrays[name])
        widening = widening_in(fit, name)
        truth = self._items["control_label"] if key["condition"] == "control_task" else self._gold
        scores = {group: main_score(labels[mask], truth[mask]) for group, (mask, _) in self._groups.items()}
        for group, values in scores.items():
            self._groups[group][1].widened(widening).add(self._metric, values, group=group, **key)
            if is_continuous(truth) and not np.ptp(labels) and np.isfinite(values).all():
                row = self._cell.rows[-1]
                row["ci_high"] = min(row["ci_high"], max(row["value"], 0))  # a constant explains nothing
        if is_continuous(truth):
            self._all.widened(widening).add("pearson", pearson(labels, truth), **key)
            self._all.widened(widening).add("spearman", spearman(labels, truth), **key)
        return GroupScores(scores, widening)

    def _difference(self, metric: str, first: GroupScores, second: GroupScores, at: dict[str, str]) -> None:
        for group, (_, sample) in self._groups.items():
            values = first.by_group[group] - second.by_group[group]
            sample.widened(max(first.widening, second.widening)).add(
                metric, values, self._metric == "accuracy", group=group, condition="probe", **at
            )

    def add_fit(self, method: str, fit: Record, random: Record | None) -> None:
        curves: dict[str, list[np.ndarray]] = defaultdict(list)
        for layer, about in fit.info["layers"].items():
            at = {"method": method, "layer": layer}
            real = self.score(fit, f"layers/{layer}/probe/predicted", condition="probe", **at)
            if "control_task" in about:
                control = self.score(fit, f"layers/{layer}/control_task/predicted", condition="control_task", **at)
                self._difference("selectivity", real, control, at)
            if np.isfinite(on_dev := about[f"dev_{self._metric}"]):
                self._cell.add(f"dev_{self._metric}", Estimate(on_dev, n=fit.info["dev_rows"]), condition="probe", **at)
            self._describe(about, {name: name for name in ("probe", "control_task") if name in about}, at)
            self._add_variants(fit.under(f"layers/{layer}/variants"), at, real.widening)
            curves["probe"].append(real.by_group["all"])
            if random:
                untrained = self.score(random, f"layers/{layer}/probe/predicted", condition="random_model", **at)
                self._difference("gain_over_random_model", real, untrained, at)
                self._describe(random.info["layers"][layer], {"probe": "random_model"}, at)
                curves["random_model"].append(untrained.by_group["all"])
        for condition, record in (("probe", fit), ("random_model", random)):
            if record and (weights := [*record.info["layers"].values()][-1]["probe"].get("mix")):
                self._add_mix(list(record.info["layers"]), weights, curves[condition], method, condition)

    def _add_variants(self, predictions: dict[str, np.ndarray], at: dict[str, str], widening: float) -> None:
        draws = defaultdict(list)
        for name, predicted in predictions.items():
            condition, step, draw = name.split("/")
            labels = self._items[":".join([condition, *at.values(), step, draw])] = _labels(self._first, predicted)
            draws[condition, int(step)].append(main_score(labels, self._gold))
        for (condition, k), scores in sorted(draws.items()):
            self._all.widened(widening).add(self._metric, np.stack(scores), condition=condition, step=str(k), **at)

    def _add_mix(
        self, layers: list[str], weights: list[float], scores: list[np.ndarray], method: str, condition: str
    ) -> None:
        """Add the statistics of a layer mix (Tenney et al. 2019).

        `scores` holds, for each layer, the scores of the probe that mixes the layers up to that one.
        """
        cell, key, numbers = self._cell, {"method": method, "condition": condition}, np.array(layers, int)
        for layer, weight in zip(layers, weights, strict=True):
            cell.add("mix_weight", Estimate(100 * weight), layer=layer, **key)
        cell.add("centre_of_gravity", Estimate(float(numbers @ weights)), **key)
        gains = np.diff(scores, axis=0)
        for layer, gain in zip(layers[1:], gains, strict=True):
            self._all.add("layer_gain", gain, self._metric == "accuracy", layer=layer, **key)
        if self._all.bootstrap.mean(gains.sum(axis=0)).low > 0:
            cell.add("expected_layer", self._all.bootstrap.ratio(numbers[1:] @ gains, gains.sum(axis=0)), **key)
        elif condition == "probe":
            cell.note(f"{method} has no expected layer, since the later layers add nothing clear to the first.")

    def _describe(self, summaries: dict[str, Any], conditions: dict[str, str], at: dict[str, str]) -> None:
        for fitted, condition in conditions.items():
            summary, where = summaries[fitted], f"the {at['method']} fit ({condition}) at layer {at['layer']}"
            if not summary.get("converged", True):
                self._cell.note(f"{where} did not converge. Raise its `max_passes`, `max_epochs` or `max_iter`.")
            if fitted == "probe" and "penalty" in summary:
                self._cell.add("penalty", Estimate(summary["penalty"]), condition=condition, **at)
                if summary.get("weakest_penalty") and summaries.get("dev_accuracy") != 100:
                    advice = "A weaker one in `penalties` may do better."
                    self._cell.note(f"{where} chose the weakest penalty on offer. {advice}")

    def add_remarks(self) -> None:
        cell = self._cell
        if (classes := self._first.arrays.get("classes")) is not None:
            cell.add("classes", Estimate(len(classes)))
            commonest = np.unique(self._gold, return_counts=True)[1].max()
            cell.add("commonest_scored_label", Estimate(100 * commonest / len(self._gold), n=len(self._gold)))
            if len(unseen := self._gold[~np.isin(self._gold, classes)]):
                labels = ", ".join(f"'{label}'" for label, _ in Counter(unseen.tolist()).most_common(3))
                cell.note(
                    f"scored rows whose label is not in training count as errors ({len(unseen)}), such as {labels}."
                )
        elif not np.ptp(self._gold):
            cell.note("all scored rows have the same value, so there is no R² and no correlation.")
        if self._seen is not None and (share := np.mean(self._seen == 0)) > MOSTLY_UNSEEN:
            cell.note(
                f"{share:.0%} of the scored forms are not in training. No probe can learn their control labels, so "
                "selectivity and word identity say little."
            )
        for split, counts in cell.counts.items():
            if lost := split != "tuning" and counts["words_without_pieces"]:
                cell.note(f"{split} words that the tokenizer turns into no piece have no row ({lost}).")


LEAST_LAYERS = 4


def add_rank_agreement(cell: Cell) -> None:
    """Add Kendall's tau between each two metrics, over the layers that both have."""
    curves: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for row in cell.rows:
        whole = row["group"] == "all" and not (row.get("step") or row.get("measure") == "transfer")
        if row["metric"] in RANKED and row.get("condition") == "probe" and whole:
            # Gains over two controls differ by a constant, so either gives the ranking.
            curves[row["method"]][row["metric"]].setdefault(row["layer"], row["value"])
    for method, metrics in curves.items():
        for first, second in combinations([name for name in RANKED if name in metrics], 2):
            layers = [layer for layer in metrics[first] if layer in metrics[second]]
            values = [[metrics[name][layer] for layer in layers] for name in (first, second)]
            if len(layers) >= LEAST_LAYERS and all(map(np.ptp, values)):
                tau = Estimate(float(kendalltau(*values).statistic), n=len(layers))
                cell.add("rank_agreement", tau, method=method, condition="probe", measure=first, versus=second)
