"""What a layer tells a probe beyond what it would know anyway, in bits a row."""

from collections.abc import Iterator

import numpy as np

from probeline.measures.trial import Result, Trial
from probeline.probes.baselines import random_vectors
from probeline.store.spans import SpanRows


def information_gain(trial: Trial, layer: str, masked: bool = False) -> Iterator[Result]:
    layer_bits, width = trial.bits(layer), trial.rows["train"].width(layer)

    def on_random_vectors() -> np.ndarray:
        return trial.bits_on({name: random_vectors(rows.types, width, trial.seed) for name, rows in trial.rows.items()})

    # A masked piece's embedding does not know the word, and one vector for a whole span or sentence knows nothing.
    rows, controls = trial.rows["train"], {}
    if not masked:
        controls["embeddings"] = _bits_at(trial, "0")
    if not isinstance(rows, SpanRows) and rows.dump.info.get("rows") != "sentence":
        controls["random vectors"] = trial.once(f"random vectors of {width}", on_random_vectors)
    yield Result("cross_entropy", layer_bits)
    for name, control in controls.items():
        yield Result("information_gain", control - layer_bits, {"versus": name})


def conditional(trial: Trial, layer: str, baseline: int) -> Iterator[Result]:
    """The baseline alone stands for [baseline; 0]: a constant feature gets no weight."""
    below, at_layer = trial.x(str(baseline)), trial.x(layer)
    both = trial.bits_on({split: np.hstack([below[split], at_layer[split]]) for split in at_layer})
    yield Result("conditional_information", _bits_at(trial, str(baseline)) - both)


def _bits_at(trial: Trial, layer: str) -> np.ndarray:
    if layer in trial.stored.info["layers"]:
        return trial.bits(layer)
    return trial.once(f"layer {layer}", lambda: trial.bits_on(trial.x(layer)))
