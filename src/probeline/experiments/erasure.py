"""Fit an eraser, and test it with fresh probes on rows that it never saw."""

from collections.abc import Callable
from typing import Any

import numpy as np

from probeline.erasers.edit import Edit
from probeline.erasers.eraser import Eraser
from probeline.erasers.strata import Strata
from probeline.errors import ProbelineError
from probeline.experiments.division import places, too_few
from probeline.experiments.fresh import cross_fit, erased
from probeline.experiments.rows import Rows, counts_of, within_budget
from probeline.probes.baselines import control_task
from probeline.store.records import Record
from probeline.store.stream import Matrix

LEAST_SENTENCES = 12

Upstream = Callable[[str, str, dict[str, Edit]], np.ndarray]
"""From a role, a layer and the edits below it, the role's rows at that layer."""


def fit_erasers(
    make_eraser: Callable[[], Eraser],
    rows: dict[str, Rows],
    layers: list[str],
    held_back: float,
    seed: int,
    device: str,
    memory_mb: float = np.inf,
    with_control: bool = False,
    upstream: Upstream | None = None,
) -> Record:
    """Fit on the training sentences that are not held back. Fresh probes run on those that are, and on the scored.

    With `upstream`, each layer's eraser is fitted on rows that those below have edited: concept scrubbing.
    """
    hidden = places(rows["train"].clusters, seed, "held back") < held_back
    train, tested = rows["train"].where(~hidden), hidden.copy()
    tested[hidden] = rows["train"].where(hidden).unseen_by(train)
    unseen = {"held_back": rows["train"].where(tested), "scored": rows["scored"]}
    stored_as = {"held_back": "held_back", "scored": rows["scored"].split}
    if hidden.any() and too_few(rows["train"].clusters[hidden], tested[hidden]):
        raise ProbelineError(
            "an erasure is tested on held-back training sentences, and other `split_by` groups have the text of "
            f"{1 - tested[hidden].mean():.0%} of their rows. Remove `split_by`, so that copies stay together."
        )
    for name, own in {"training": train, **unseen}.items():
        if (count := len(np.unique(own.clusters))) < LEAST_SENTENCES:
            raise ProbelineError(
                f"only {count} different {stored_as.get(name, name)} sentences (or `split_by` groups) have this "
                f"property, and testing an erasure needs {LEAST_SENTENCES}. Use more data, or change `held_back`."
            )
    classes, codes = train.classes(), np.unique(train.labels, return_inverse=True)[1]
    arrays: dict[str, np.ndarray] = {}
    edits: dict[str, Edit] = {}
    fits: dict[str, dict[str, Any]] = {}
    for name, own in unseen.items():
        arrays |= own.identity(f"rows/{stored_as[name]}")
    parts = {"train": train, "dev": rows["dev"], **unseen}
    for layer in layers:
        unedited = _by_part(within_budget(rows, layer, memory_mb), hidden, tested, parts)
        x = (
            _by_part({name: upstream(name, layer, edits) for name in rows}, hidden, tested, parts)
            if upstream and edits
            else unedited
        )
        eraser = make_eraser().fit(x["train"], train.labels, (x["dev"], rows["dev"].labels), device, seed)
        edits[layer], stored = eraser.edit_, eraser.edit_.arrays()
        fits[layer] = eraser.summary() | {"fresh_probes_converged": True}
        if with_control:
            y, dev_y = (classes[control_task(own.types, codes, seed)] for own in (train, rows["dev"]))
            twin = eraser.twin().fit(x["train"], y, (x["dev"], dev_y), device, seed)
            fits[layer]["control_task"] = twin.summary()
            stored |= {f"control_task/{part}": array for part, array in twin.edit_.arrays().items()}
        for name, own in unseen.items():
            views = {"before": unedited[name], "after": erased(eraser.edit_, x[name])}
            results, converged = cross_fit(views, own.labels, own.clusters, seed, device)
            fits[layer]["fresh_probes_converged"] &= converged
            stored |= {f"{stored_as[name]}/{key}": array for key, array in results.items()}
        arrays |= {f"layers/{layer}/{key}": array for key, array in stored.items()}
    info = {"layers": fits, "training_rows": len(train), "split": stored_as["scored"], "joint": upstream is not None}
    return Record(arrays, info | {"counts": counts_of(rows)})


def _by_part(x: dict[str, Matrix], hidden: np.ndarray, tested: np.ndarray, parts: dict[str, Rows]) -> dict[str, Matrix]:
    """Each role's rows, with the held-back ones apart, and with the strata levelled if there are any."""
    x["train"], x["held_back"] = x["train"][~hidden], x["train"][tested]
    if (given := parts["train"].given) is None:
        return x
    strata = Strata.of(x["train"], given)
    return {name: strata.level(x[name], np.asarray(own.given)) for name, own in parts.items()}
