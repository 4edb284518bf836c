"""Table rows from erasers and the behaviour under them."""

import numpy as np

from probeline.config.layers import HEAD
from probeline.experiments.cell import Cell
from probeline.stats import Bootstrap, Estimate
from probeline.store.records import Record

VERIFIED_BELOW = 10.0  # the residual, in per cent


def add_erasers(cell: Cell, erasers: dict[str, Record], behaviours: dict[str, Record]) -> None:
    """Both are by the eraser's name."""
    first = next(iter(behaviours.values()))
    rows, vanilla = first.under("rows"), first.under("vanilla")
    items = cell.items["behaviour"] = dict(rows)
    bootstrap = Bootstrap(rows["sentence"], cell.seed)

    def add_scores(scores: dict[str, np.ndarray], **key: str) -> None:
        correct = 100.0 * (scores["predicted"] == rows["target"])
        cell.add("lm_accuracy", bootstrap.mean(correct).clip(0, 100), layer=HEAD, **key)
        for name, metric in (("loss", "lm_loss"), ("kl", "kl"), ("displacement", "displacement")):
            if name in scores:
                cell.add(metric, bootstrap.mean(scores[name]).clip(0), layer=HEAD, **key)
        for name, draws in scores.items():
            items.update({":".join([*key.values(), str(draw), name]): own for draw, own in enumerate(draws)})

    add_scores(vanilla, condition="vanilla")
    for method, behaviour in behaviours.items():
        erased = behaviour.under("amnesic")
        for condition, ranks in behaviour.info["ranks"].items():
            scores, key = behaviour.under(condition), {"condition": condition, "method": method}
            add_scores(scores, **key)
            cell.add("rank", Estimate(float(np.mean(ranks))), layer=HEAD, **key)
            cell.add("damage", bootstrap.mean(scores["loss"] - vanilla["loss"]), layer=HEAD, **key)
            if condition != "amnesic":
                cell.add("excess_damage", bootstrap.mean(erased["loss"] - scores["loss"]), layer=HEAD, **key)
        _add_fit(cell, method, erasers[method])
        for split in ("held_back", cell.key["split"]):
            _add_fresh_probe(cell, method, erasers[method], split)


def _add_fit(cell: Cell, method: str, eraser: Record) -> None:
    fit = eraser.info["layers"][HEAD]
    for metric in ("rounds", "directions"):
        if metric in fit:
            cell.add(metric, Estimate(fit[metric]), layer=HEAD, method=method, condition="amnesic")
    if fit.get("stopped") == "max_rounds":
        cell.note(f"{method} stopped at `max_rounds`, with its classifier still above the majority baseline.")
    if not fit.get("converged", True):
        cell.note(f"a classifier of {method} did not converge. Raise its `penalty`.")
    if not fit["fresh_probes_converged"]:
        cell.note(f"a fresh probe for {method} did not converge, so the residual may be wrong.")
    width = len(eraser.arrays[f"layers/{HEAD}/centre"])
    if fit["rank"] == 0:
        cell.note(f"{method} found nothing to remove.")
    elif fit["rank"] > 0.75 * width:
        cell.note(
            f"{method} removed {fit['rank']} of {width} dimensions. "
            "An edit that large says little about this property in particular."
        )


def _add_fresh_probe(cell: Cell, method: str, eraser: Record, split: str) -> None:
    rows, results = eraser.under(f"rows/{split}"), eraser.under(f"layers/{HEAD}/{split}")
    items = cell.items.setdefault(f"fresh_probe_{split}", dict(rows))
    items.update({f"{method}:{name.replace('/', ':')}": values for name, values in results.items()})
    bootstrap = Bootstrap(rows["sentence"], cell.seed)
    key = {"split": split, "layer": HEAD, "method": method, "condition": "amnesic"}
    for view in ("prior", "before", "after"):
        correct = 100.0 * (results[f"{view}/predicted"] == rows["label"])
        cell.add(f"probe_accuracy_{view}", bootstrap.mean(correct).clip(0, 100), **key)
    before, after = (results["prior/loss"] - results[f"{view}/loss"] for view in ("before", "after"))
    gain = bootstrap.mean(before)
    cell.add("probe_gain_before", gain, **key)
    cell.add("probe_gain_after", bootstrap.mean(after), **key)
    where = "held-back training sentences" if split == "held_back" else f"the {split} split"
    if not gain.low > 0:
        cell.note(f"on {where} a fresh probe does not beat the class prior even before erasure: no residual is given.")
        return
    residual = bootstrap.ratio(100 * after, before)
    cell.add("residual", residual, **key)
    if residual.value >= VERIFIED_BELOW:
        cell.note(
            f"{method}'s erasure is incomplete on {where}: a fresh probe keeps {residual.value:.0f}% of its gain."
        )
