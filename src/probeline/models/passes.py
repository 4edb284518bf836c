"""Run a model's inputs in batches, under any number of conditions, and pool what is read into rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from probeline.models.alignment import Pieces
from probeline.models.batching import batches
from probeline.models.model import LanguageModel
from probeline.models.shortcuts import Focus

SPECIAL = -1


class Pass(NamedTuple):
    """One input of the model."""

    ids: list[int]
    sentence: int
    words: list[int]
    """For each position, the word that it belongs to, or SPECIAL."""
    reads: list[tuple[int, int, float]]
    """A position, the row that it adds to, and its weight there."""


Change = Callable[[list[Pass], Tensor], Tensor]
"""A function from a batch and its states, (passes, positions, width), to the states that the model continues with."""


class Condition(NamedTuple):
    changes: Mapping[str, Change]
    layers: Sequence[str]
    """The layers to read."""


def opening(model: LanguageModel, after_start: bool = False) -> tuple[list[int], int]:
    """The special tokens before a text, and the pieces that the window then holds."""
    prefix = model.aligner.start if after_start and model.kind == "causal" else model.aligner.prefix
    return prefix, model.window + len(model.aligner.prefix) - len(prefix)


def frame(
    model: LanguageModel, pieces: Pieces, sentence: int, start: int, mask: int | None = None, after_start: bool = False
) -> Pass:
    """The window from piece `start` between the special tokens, with the mask token at position `mask`."""
    aligner, (prefix, size) = model.aligner, opening(model, after_start)
    ids = prefix + pieces.ids[start : start + size] + aligner.suffix
    if mask is not None and aligner.mask_id is not None:
        ids[mask] = aligner.mask_id
    words = [SPECIAL] * len(prefix) + pieces.owners[start : start + size] + [SPECIAL] * len(aligner.suffix)
    return Pass(ids, sentence, words, [])


def collect(
    model: LanguageModel,
    passes: Sequence[Pass],
    conditions: Sequence[Condition],
    batch_tokens: int | None = None,
    bar: tqdm | None = None,
) -> list[dict[str, np.ndarray]]:
    """Return a float32 array of (rows, width) for each condition and each of its layers.

    In each batch, the blocks below a condition's first change are computed once for all conditions.
    """
    budget = batch_tokens or (16384 if model.device.type == "cuda" else 1024)
    count = 1 + max(row for model_pass in passes for _, row, _ in model_pass.reads)
    results: list[dict[str, Tensor]] = [{} for _ in conditions]

    def pool(rows: dict[str, Tensor], reads: list[Tensor], layer: str, states: Tensor) -> None:
        sequence, position, row, weight = reads
        if layer not in rows:
            rows[layer] = torch.zeros(count, states.shape[-1], device=states.device)
        vectors = states.flatten(0, 1).index_select(0, sequence * states.shape[1] + position)
        rows[layer].index_add_(0, row, vectors.float().mul_(weight[:, None]))

    last = max(model.block_of(layer) for case in conditions for layer in (*case.layers, *case.changes))
    lengths = [len(model_pass.ids) for model_pass in passes]
    for numbers in batches(lengths, budget, len(set(lengths)) > 1 and model.shortcuts.packs(max(lengths))):
        batch = [passes[number] for number in numbers]
        reads = [(place, *read) for place, model_pass in enumerate(batch) for read in model_pass.reads]
        columns = [torch.tensor(column, device=model.device) for column in zip(*reads, strict=True)]
        unedited: dict[int, Any] | None = {} if len(conditions) > 1 else None
        sequences, focus = [model_pass.ids for model_pass in batch], Focus(columns[0], columns[1], last)
        for condition, rows in zip(conditions, results, strict=True):
            changes = {layer: partial(change, batch) for layer, change in condition.changes.items()}
            model.read(sequences, condition.layers, partial(pool, rows, columns), changes, unedited, focus)
        if bar is not None:
            bar.update(min(sum(weight for *_, weight in reads), bar.total - bar.n))
    return [
        {layer: rows[layer].cpu().numpy() for layer in condition.layers}
        for condition, rows in zip(conditions, results, strict=True)
    ]
