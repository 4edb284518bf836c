"""Two measures of how a model links the words of a sentence: its attention, and the impact of masking."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations_with_replacement

import numpy as np
import torch

from probeline.models.alignment import Pieces
from probeline.models.batching import batches
from probeline.models.model import LanguageModel
from probeline.models.passes import Condition, collect, frame


def is_readable(model: LanguageModel, pieces: Pieces) -> bool:
    return all(pieces.of_word) and len(pieces.ids) <= model.window


@contextmanager
def _showing_attention(model: LanguageModel) -> Iterator[None]:
    before = model.network.config._attn_implementation
    model.network.set_attn_implementation("eager")  # fused kernels never form the weights
    try:
        yield
    finally:
        model.network.set_attn_implementation(before)


@torch.inference_mode()
def _attention(model: LanguageModel, sequences: list[list[int]]) -> torch.Tensor:
    """Return the attention weights as (sequences, blocks, heads, from, to)."""
    with _showing_attention(model):
        return torch.stack(model.network.base_model(**model.inputs(sequences), output_attentions=True).attentions, 1)


def gives_attention(model: LanguageModel, ids: list[int]) -> bool:
    try:
        weights = _attention(model, [ids])
    except Exception:  # architectures without attention weights raise different errors
        return False
    return weights.shape[1] == len(model.blocks) and weights.shape[3:] == (len(ids), len(ids))


def word_attention(
    model: LanguageModel, sentences: Sequence[Pieces], batch_tokens: int | None = None
) -> Iterator[tuple[int, np.ndarray]]:
    """Each sentence's number and its (blocks, heads, from, to) weights between words, in no fixed order.

    The weight to a word is the sum over its pieces, and the weight from a word is their mean (Clark et al. 2019).
    """
    inputs = [frame(model, pieces, 0, 0).ids for pieces in sentences]
    for numbers in batches(list(map(len, inputs)), batch_tokens or 1024):
        for number, weights in zip(numbers, _attention(model, [inputs[index] for index in numbers]), strict=True):
            member = torch.zeros(len(sentences[number].of_word), weights.shape[-1])
            for word, word_pieces in enumerate(sentences[number].of_word):
                member[word, [len(model.aligner.prefix) + piece for piece in word_pieces]] = 1
            yield number, (member / member.sum(1, keepdim=True) @ weights.float().cpu() @ member.T).numpy()


def impacts(
    model: LanguageModel, pieces: Pieces, layers: Sequence[str], batch_tokens: int | None = None
) -> dict[str, np.ndarray]:
    """For each layer, (i, j): how far masked word i's first piece moves when word j is masked too (Wu et al. 2020).

    One pass serves both (i, j) and (j, i).
    """
    assert model.aligner.mask_id is not None
    n, passes = len(pieces.of_word), []
    positions = [[len(model.aligner.prefix) + piece for piece in word_pieces] for word_pieces in pieces.of_word]
    for i, j in combinations_with_replacement(range(n), 2):
        passes.append(masked := frame(model, pieces, 0, 0))
        for position in positions[i] + positions[j]:
            masked.ids[position] = model.aligner.mask_id
        masked.reads.extend((positions[a][0], a * n + b, 1.0) for a, b in sorted({(i, j), (j, i)}))
    (rows,) = collect(model, passes, [Condition({}, layers)], batch_tokens)
    return {layer: np.linalg.norm(x.reshape(n, n, -1) - x[:: n + 1, None], axis=-1) for layer, x in rows.items()}
