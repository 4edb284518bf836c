"""Fit an eraser, and test it with fresh probes on rows that it never saw."""

from collections.abc import Callable
from typing import Any

import numpy as np

from probeline.erasers.edit import Edit
from probeline.errors import ProbelineError
from probeline.experiments.rows import Rows
from probeline.probes.labelled import UNSEEN, codes_in
from probeline.probes.linear import LinearProbe
from probeline.seeds import generator
from probeline.store.records import Record

FOLDS = 3
TUNING = 0.15  # the share of a fresh probe's sentences on which its penalty is chosen
LEAST_SENTENCES = 12


def _places(sentences: np.ndarray, seed: int, purpose: str) -> np.ndarray:
    """Each row's place in a seeded order of the sentences, from 0 to 1."""
    names, inverse = np.unique(sentences, return_inverse=True)
    return ((generator(seed, purpose).permutation(len(names)) + 0.5) / len(names))[inverse]


def fit_erasers(
    make_eraser: Callable[[], Any],
    rows: dict[str, Rows],
    split: str,
    layers: list[str],
    held_back: float,
    seed: int,
    device: str,
) -> Record:
    """Fit on the training sentences that are not held back. Fresh probes run on those that are, and on `split`."""
    hidden = _places(rows["train"].sentences, seed, "held back") < held_back
    unseen = {"held_back": rows["train"].where(hidden), split: rows[split]}
    train = rows["train"].where(~hidden)
    for name, own in {"the eraser's training": train, **unseen}.items():
        if (count := len(np.unique(own.sentences))) < LEAST_SENTENCES:
            raise ProbelineError(
                f"only {count} {name} sentences have this property, and testing an erasure needs "
                f"{LEAST_SENTENCES}. Use more data, or change `held_back`."
            )
    train.classes()
    arrays: dict[str, np.ndarray] = {}
    fits = {}
    for name, own in unseen.items():
        arrays |= own.identity(f"rows/{name}")
    for layer in layers:
        dev = (rows["dev"].read(layer), rows["dev"].labels)
        eraser = make_eraser().fit(train.read(layer), train.labels, dev=dev, device=device)
        fits[layer] = eraser.summary() | {"fresh_probes_converged": True}
        arrays |= {f"layers/{layer}/{part}": array for part, array in eraser.edit_._asdict().items()}
        for name, own in unseen.items():
            results, converged = fresh_probes(eraser.edit_, own.read(layer), own.labels, own.sentences, seed, device)
            fits[layer]["fresh_probes_converged"] &= converged
            arrays |= {f"layers/{layer}/{name}/{key}": array for key, array in results.items()}
    return Record(arrays, {"layers": fits, "training_rows": len(train)})


def fresh_probes(
    edit: Edit, x: np.ndarray, labels: np.ndarray, sentences: np.ndarray, seed: int, device: str = "cpu"
) -> tuple[dict[str, np.ndarray], bool]:
    """Cross-fit a linear probe before and after `edit`, so that each row is scored by one that did not see it.

    Gives each row's `predicted` label and `loss` under `prior`, `before` and `after`, and whether all fits
    converged. A label that is absent from a fold's training rows has no loss: it counts 0 in all three.
    """
    places = _places(sentences, seed, "folds") * FOLDS
    fold, tunes = places.astype(int), _places(sentences, seed, "tuning") < TUNING
    # In float64, since rounding errors along the erased directions would be features in their own right.
    views = {"before": x, "after": edit.apply(x.astype(np.float64)).astype(np.float32)}
    # Where a whole coordinate is erased, what is left of it is such an error, and standardising would revive it.
    views["after"][:, views["after"].std(axis=0) <= 1e-6 * x.std(axis=0)] = 0
    results = {f"{view}/predicted": np.empty_like(labels) for view in ("prior", *views)}
    results |= {f"{view}/loss": np.zeros(len(labels)) for view in ("prior", *views)}
    converged = True
    for number in range(FOLDS):
        scored = fold == number
        fit, tune = ~scored & ~tunes, ~scored & tunes
        classes, counts = np.unique(labels[fit], return_counts=True)
        if not np.isin(labels[tune], classes).any():
            tune = ~scored
        codes = codes_in(classes, labels[scored])
        log_p = {"prior": np.tile(np.log(counts / counts.sum()), (len(codes), 1))}
        for view, values in views.items():
            probe = LinearProbe().fit(values[fit], labels[fit], dev=(values[tune], labels[tune]), device=device)
            log_p[view] = probe.predict_log_proba(values[scored])
            converged &= probe.converged_
        for view, own in log_p.items():
            results[f"{view}/predicted"][scored] = classes[own.argmax(axis=1)]
            results[f"{view}/loss"][scored] = np.where(codes == UNSEEN, 0, -own[np.arange(len(codes)), codes])
    return results, converged
