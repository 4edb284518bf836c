"""Grouped k-fold cross-validation (docs/probing.md, "Small datasets").

Each fold is scored once, by a probe that is tuned on the next fold and fitted on the others. The folds' predictions
are joined into one record, which reads like that of a single fit.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from probeline.corpus.division import places
from probeline.corpus.shares import FOLDED
from probeline.errors import ProbelineError
from probeline.probes.labelled import is_continuous
from probeline.probes.scores import main_metric, main_score
from probeline.store.records import Record
from probeline.store.rows import Rows, counts_of


class Fold(NamedTuple):
    fit: Record
    """It predicts the rows that it scores, and those that it was tuned on."""
    scores: np.ndarray
    """A mask of all scored rows: those of this fold."""
    tunes: np.ndarray
    """The same for the next fold."""


def cross_validate(fit: Callable[[dict[str, Rows]], Record], rows: dict[str, Rows], folds: int, seed: int) -> Record:
    """`rows` has all rows as "train", and those that may be scored as "scored". `fit` is given each fold's roles."""
    every, scored, fitted = rows["train"], rows["scored"], list(_folds(fit, rows, folds, seed))
    arrays = scored.identity("rows") | {"rows/fold": np.argmax([fold.scores for fold in fitted], axis=0)}
    if not is_continuous(every.labels):
        arrays["classes"] = every.classes()
    on_tuning: dict[str, np.ndarray] = {}
    for name in [name for name in fitted[0].fit.arrays if all(name in fold.fit.arrays for fold in fitted)]:
        if name in ("control_label", "labels_seen") or name.endswith("/bits") or _is_guess(name) or _is_score(name):
            arrays[name], on_tuning[name] = _joined(fitted, name, arrays.get("classes"))
    gold = scored.labels if "classes" not in arrays else np.searchsorted(arrays["classes"], scored.labels)
    widening, layers = {}, {}
    for name in filter(_is_guess, on_tuning):
        truths = (arrays["control_label"], on_tuning["control_label"]) if "/control_task/" in name else (gold, gold)
        scores, other_scores = map(main_score, (arrays[name], on_tuning[name]), truths)
        widening[name] = widening_of(scores, other_scores, folds, is_continuous(gold))
    for layer in fitted[0].fit.info["layers"]:
        layers[layer] = _summary([fold.fit.info["layers"][layer] for fold in fitted])
        tuned = main_score(on_tuning[f"layers/{layer}/probe/predicted"], gold)
        layers[layer][f"dev_{main_metric(gold)}"] = float(tuned.mean())
    counts = {"train": counts_of({"train": every})["train"], FOLDED: counts_of({"scored": scored})["train"]}
    return Record(arrays, {"layers": layers, "counts": counts, "dev_rows": len(scored), "widening": widening})


def widening_of(scores: np.ndarray, other_scores: np.ndarray, folds: int, is_smooth: bool) -> float:
    """The factor by which cross-validation's standard error exceeds that of independent rows.

    Two rows of different folds each train the probe that scores the other, so their scores covary, and the more so the
    less stable the probe is. `other_scores` are the same rows' under a probe with one training fold exchanged, which
    shows that instability. For a smooth score, the exchange moves 2 / (folds - 2) of the variance that is added. A
    right or wrong answer is the sign of a margin, which flips with the angle between the two probes. No more than the
    rows' own variance can be added.
    """
    if not (variance := scores.var()) > 0:
        return 1.0
    slope = (folds - 2) / 2 if is_smooth else 1 / (2 * np.arccos(1 - 1 / (folds - 2)))
    return float(np.sqrt(1 + min(slope * (scores - other_scores).var() / variance, 1)))


def _is_guess(name: str) -> bool:
    """Whether the array of this name holds predicted labels."""
    return name.startswith("baselines/") or name.endswith("/predicted") or "/variants/" in name


def _is_score(name: str) -> bool:
    return name.startswith("baseline_scores/") or name.endswith("/scores")


def _folds(fit: Callable[[dict[str, Rows]], Record], rows: dict[str, Rows], folds: int, seed: int) -> Iterator[Fold]:
    every, scored = rows["train"], rows["scored"]
    if (units := len(np.unique(scored.clusters))) < folds:
        raise ProbelineError(
            f"{folds} folds need as many texts or `split_by` groups to score, and there are {units}. Lower `folds`."
        )
    of_scored = (places(scored.clusters, seed, "folds") * folds).astype(int)
    for number in range(folds):
        scores, tunes = of_scored == number, of_scored == (number + 1) % folds
        train = every.where(~np.isin(every.clusters, scored.clusters[scores | tunes]))
        yield Fold(
            fit({"train": train, "dev": scored.where(tunes), "scored": scored.where(scores | tunes)}), scores, tunes
        )


def _joined(folds: Sequence[Fold], name: str, classes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """An array for all scored rows: from the probe that scores each, and from the probe that it tunes."""
    scoring, tuning = np.empty((2, len(folds[0].scores)), folds[0].fit.arrays[name].dtype)
    for fit, scores, tunes in folds:
        values, predicted = fit.arrays[name], scores | tunes
        if classes is not None and (_is_guess(name) or name == "control_label"):  # a fold may lack a class
            values = np.searchsorted(classes, fit.arrays["classes"][values])
        scoring[scores], tuning[tunes] = values[scores[predicted]], values[tunes[predicted]]
    return scoring, tuning


def _summary(by_fold: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """What is said of one layer's fits. Each fold chooses its own penalty, so none is named."""
    return {
        condition: {"converged": all(about[condition].get("converged", True) for about in by_fold)}
        for condition in ("probe", "control_task")
        if condition in by_fold[0]
    }


def widening_in(fit: Record, name: str) -> float:
    """The widening for one of a fit's arrays of predictions. It is 1 without folds."""
    return fit.info.get("widening", {}).get(name, 1.0)
