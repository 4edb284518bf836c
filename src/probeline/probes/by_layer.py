"""Fit a probe and its control task at each layer, and keep every row's prediction."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

from probeline.errors import ProbelineError
from probeline.probes import fitting
from probeline.probes.baselines import WordIdentity, control_task, majority
from probeline.probes.labelled import codes_in, is_continuous
from probeline.probes.monitors import positive_class
from probeline.probes.scores import main_metric, main_score
from probeline.probes.text_baselines import text_baselines
from probeline.store.records import Record
from probeline.store.rows import Rows, counts_of, within_budget
from probeline.store.stream import Matrix


def targets(rows: dict[str, Rows]) -> dict[str, np.ndarray]:
    """What a probe is given: quantities as they are, and classes as their places among the training labels."""
    if is_continuous(rows["train"].labels):
        return {split: split_rows.labels for split, split_rows in rows.items()}
    classes = np.unique(rows["train"].labels)
    return {split: codes_in(classes, split_rows.labels) for split, split_rows in rows.items()}


def class_count(train: Rows, scored: Rows) -> int:
    return len({*train.labels.tolist(), *scored.labels.tolist()})


def fit_probes(
    make_probe: Callable[[], Any],
    rows: dict[str, Rows],
    layers: list[str],
    seed: int,
    device: str,
    memory_mb: float = np.inf,
    with_control: bool = True,
    stacks: bool = False,
) -> Record:
    """Train on `rows["train"]`, tune on "dev", predict "scored". Predicted classes are places in `classes`.

    Whole texts get no control task, and other baselines than words. With `stacks`, the probe of a layer gets that
    layer and all before it.
    """
    train, scored, y = rows["train"], rows["scored"], targets(rows)
    continuous, arrays = is_continuous(train.labels), scored.identity("rows")
    if not continuous:
        arrays["classes"] = train.classes()
    positive = None if continuous else positive_class(arrays["classes"], train.concept.property)
    arrays["baselines/majority"] = np.full(len(scored), majority(y["train"]))
    if train.is_of_texts:
        arrays |= _of_texts(rows, y, positive) if with_control else {}
        with_task = False
    else:
        control = {name: control_task(split_rows.types, y["train"], seed) for name, split_rows in rows.items()}
        identity, with_task = WordIdentity(train.types, y["train"]), with_control
        arrays |= {"control_label": control["scored"], "labels_seen": identity.labels_seen(scored.types)}
        arrays["baselines/word_identity"] = identity.predict(scored.types)

    def predict(probe: Any, x: Matrix) -> np.ndarray:
        predicted = fitting.predict(probe, x)
        if not continuous and not np.isin(predicted, np.arange(len(arrays["classes"]))).all():
            raise ProbelineError("the probe predicts something other than the classes it was given. Use a classifier.")
        return predicted.astype(float if continuous else int)

    fits: dict[str, dict[str, Any]] = {}
    offered: dict[str, Any] = {"seed": seed, "device": device}
    budget = memory_mb if getattr(make_probe(), "streams", False) else np.inf
    for layer, x in tqdm(_read(rows, layers, stacks, budget), "probes", len(layers), unit="layer", delay=2):
        data = (x["train"], y["train"]), (x["dev"], y["dev"])
        probe = fitting.fit(make_probe, *data, control=control["train"] if with_task else None, **offered)
        conditions, at = {"probe": probe}, f"layers/{layer}"
        if with_task:
            control_data = (x["train"], control["train"]), (x["dev"], control["dev"])
            shared = fitting.takes(probe, "control")
            conditions["control_task"] = probe.control_ if shared else fitting.fit(make_probe, *control_data, **offered)
        fits[layer] = {f"dev_{main_metric(y['dev'])}": float(main_score(predict(probe, x["dev"]), y["dev"]).mean())}
        for condition, fitted in conditions.items():
            fits[layer][condition] = fitting.summary(fitted)
            stored = fitted.weights() if callable(getattr(fitted, "weights", None)) else {}
            stored |= {"predicted": predict(fitted, x["scored"])}
            arrays |= {f"{at}/{condition}/{name}": np.asarray(array) for name, array in stored.items()}
        if not continuous and fitting.gives_probabilities(probe):
            arrays[f"{at}/probe/bits"] = fitting.bits(
                probe, y["train"], x["scored"], y["scored"], class_count(train, scored)
            )
        if positive is not None and (scores := fitting.scores(probe, x["scored"], positive)) is not None:
            on_dev = np.asarray(fitting.scores(probe, x["dev"], positive))
            arrays |= {f"{at}/scores": scores, f"{at}/dev_negatives": on_dev[y["dev"] == 1 - positive]}
        draws: Counter[str] = Counter()
        for condition, step, variant in (
            probe.variants(*data, **offered) if with_control and hasattr(probe, "variants") else ()
        ):
            name = f"{at}/variants/{condition}/{step}"
            arrays[f"{name}/{draws[name]}"] = predict(variant, x["scored"])
            draws[name] += 1
    return Record(arrays, {"layers": fits, "counts": counts_of(rows), "dev_rows": len(rows["dev"])})


def _of_texts(rows: dict[str, Rows], y: dict[str, np.ndarray], positive: int | None) -> dict[str, np.ndarray]:
    texts, arrays = {role: role_rows.passages for role, role_rows in rows.items()}, {}
    for name, baseline in text_baselines(texts, y):
        arrays[f"baselines/{name}"] = baseline.predict(texts["scored"])
        if positive is not None:
            arrays[f"baseline_scores/{name}"] = baseline.scores(texts["scored"], positive)
    return arrays


def _read(rows: dict[str, Rows], layers: list[str], stacks: bool, budget: float) -> Iterator[tuple[str, Any]]:
    held: dict[str, np.ndarray] = {}
    for place, layer in enumerate(layers):
        x = within_budget(rows, layer, budget)
        for name in x if stacks else ():
            if not place:
                held[name] = np.empty((len(x[name]), len(layers), x[name].shape[1]), np.float32)
            held[name][:, place] = x[name]
            x[name] = held[name][:, : place + 1]
        yield layer, x
