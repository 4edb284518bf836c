"""Fit a probe and its control task at each layer, and keep every row's prediction."""

from collections.abc import Callable
from typing import Any

import numpy as np
from tqdm import tqdm

from probeline.experiments.rows import Rows
from probeline.probes.baselines import WordIdentity, control_task, majority
from probeline.probes.labelled import codes_in
from probeline.seeds import generator
from probeline.store.records import Record


def fit_probes(
    make_probe: Callable[[], Any],
    rows: dict[str, Rows],
    split: str,
    layers: list[str],
    seed: int,
    device: str,
    with_control: bool = True,
    train_share: float = 1,
) -> Record:
    """Train on `rows["train"]`, tune on dev, predict `split`. Predictions are places in `classes`."""
    train, dev, scored = rows["train"], rows["dev"], rows[split]
    if train_share < 1:
        names = generator(seed, "training sample").permutation(np.unique(train.clusters))
        train = train.where(np.isin(train.clusters, names[: max(round(train_share * len(names)), 1)]))
        rows = rows | {"train": train}
    classes = train.classes()
    labels, dev_labels = codes_in(classes, train.labels), codes_in(classes, dev.labels)
    control = control_task(train.types, labels, seed) if with_control else None
    identity = WordIdentity(train.types, labels)
    arrays = scored.identity("rows") | {
        "classes": classes,
        "control_label": control_task(scored.types, labels, seed),
        "labels_seen": identity.labels_seen(scored.types),
        "baselines/majority": np.full(len(scored), majority(labels)),
        "baselines/word_identity": identity.predict(scored.types),
    }
    fits: dict[str, dict[str, Any]] = {}
    for layer in tqdm(layers, "probes", unit="layer", delay=2):
        dev_x = dev.read(layer)
        probe = make_probe().fit(train.read(layer), labels, dev=(dev_x, dev_labels), control=control, device=device)
        x = dev_x if split == "dev" else scored.read(layer)
        fits[layer] = {"dev_accuracy": 100 * float(np.mean(probe.predict(dev_x) == dev_labels))}
        conditions = {"probe": probe, "control_task": probe.control_} if with_control else {"probe": probe}
        for condition, fitted in conditions.items():
            fits[layer][condition] = fitted.summary()
            for name, array in (fitted.weights() | {"predicted": fitted.predict(x)}).items():
                arrays[f"layers/{layer}/{condition}/{name}"] = array
    counts = {name: own.dump.info["counts"] | {"labelled_rows": len(own)} for name, own in rows.items()}
    return Record(arrays, {"layers": fits, "counts": counts})
