"""Table rows from the scores of probes for two classes."""

from collections.abc import Iterator

from probeline.kinds.shared.cell import Cell
from probeline.probes.cross_validation import widening_in
from probeline.probes.monitors import Watched, positive_class, threshold_note
from probeline.stats.intervals import Bootstrap, Estimate
from probeline.store.records import Record


def add_monitors(cell: Cell, fits: dict[str, Record], random_fits: dict[str, Record], rate: float | None) -> None:
    """Add AUROC, and with a `rate` of false positives the further measures of a monitor."""
    first = next(iter(fits.values()))
    rows, classes = first.under("rows"), first.arrays.get("classes")
    if classes is None or (positive := positive_class(classes, cell.key.get("property", ""))) is None:
        if rate and classes is not None:
            cell.note(
                f"a monitor needs two classes. Name one against the rest, as in `{cell.key['property']}={classes[0]}`."
            )
        return
    bootstrap = Bootstrap(rows["cluster"], cell.seed)
    watched = Watched(rows["label"], rows["cluster"], classes, positive, bootstrap, cell.seed, rows.get("fold"))
    if rate:
        cell.note(f"the monitor watches for the class '{classes[positive]}'.")
    for baseline, scores in first.under("baseline_scores").items():
        cell.items["probe"][f"{baseline}:score"] = scores
        for found in watched.auroc(scores, widening_in(first, f"baselines/{baseline}")):
            cell.add(*found, condition=baseline)
    for condition, records in (("probe", fits), ("random_model", random_fits)):
        for method, fit in records.items():
            for layer in (layer for layer in fit.info["layers"] if f"layers/{layer}/scores" in fit.arrays):
                cell.items["probe"][f"{condition}:{method}:{layer}:score"] = fit.arrays[f"layers/{layer}/scores"]
                for found in _at_layer(cell, watched, fit, f"layers/{layer}", rate):
                    cell.add(*found, condition=condition, method=method, layer=layer)


def _at_layer(cell: Cell, watched: Watched, fit: Record, at: str, rate: float | None) -> Iterator[tuple[str, Estimate]]:
    scores = fit.arrays[f"{at}/scores"]
    yield from watched.auroc(scores, widening_in(fit, f"{at}/probe/predicted"))
    if rate:
        negatives = fit.arrays[f"{at}/dev_negatives"]
        yield from watched.monitoring(scores, negatives, fit.arrays.get(f"{at}/probe/bits"), rate)
        for note in threshold_note(len(negatives), rate):
            cell.note(note)
