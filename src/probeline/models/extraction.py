"""From sentences to rows of activations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from probeline.corpus.sentence import Sentence
from probeline.errors import ProbelineError
from probeline.models.alignment import Pieces
from probeline.models.batching import batches, window_start
from probeline.models.model import LanguageModel
from probeline.seeds import generator

SHARD_BYTES = 512 << 20
NO_TARGET = -1


@dataclass(frozen=True)
class RowSettings:
    rows: str = "piece"
    pool: str | None = None
    view: str = "unmasked"
    max_tokens: int | None = None
    max_masked_rows: int | None = None
    seed: int | None = None


class _Row(NamedTuple):
    sentence: int
    word: int
    pieces: list[int]  # averaged


class _Pass(NamedTuple):
    ids: list[int]
    reads: list[tuple[int, int, float]]  # position, row of the shard, weight


class Extraction:
    """The rows of one dump, in corpus order: `index` at once, the activations shard by shard."""

    def __init__(self, model: LanguageModel, sentences: Sequence[Sentence], settings: RowSettings) -> None:
        if settings.view == "masked" and (model.kind != "masked" or model.aligner.mask_id is None):
            raise ProbelineError("only a masked model with a mask token has a masked view. Use `unmasked`.")
        self._model, self._settings = model, settings
        self._pieces = self._align(sentences)
        self._rows = [row for number, pieces in enumerate(self._pieces) for row in self._rows_of(number, pieces)]
        if not self._rows:
            raise ProbelineError("no sentence gives a row. Raise `max_tokens`, or check the text.")
        if settings.view == "masked" and settings.max_masked_rows:
            order = generator(settings.seed or 0, "masked rows").permutation(len(self._rows))
            self._rows = [self._rows[place] for place in sorted(order[: settings.max_masked_rows])]

    def _align(self, sentences: Sequence[Sentence]) -> list[Pieces]:
        aligned, total = [], 0
        for sentence in sentences:
            pieces = self._model.aligner.align(sentence)
            total += len(pieces.ids)
            if self._settings.max_tokens and total > self._settings.max_tokens:
                break
            aligned.append(pieces)
        return aligned

    def _rows_of(self, sentence: int, pieces: Pieces) -> list[_Row]:
        if self._settings.rows == "piece":
            return [_Row(sentence, word, [piece]) for piece, word in enumerate(pieces.owners)]
        part = {"mean": slice(None), "first": slice(1), "last": slice(-1, None)}[self._settings.pool or "mean"]
        return [_Row(sentence, word, own[part]) for word, own in enumerate(pieces.of_word) if own]

    @property
    def counts(self) -> dict[str, int]:
        return {
            "sentences": len(self._pieces),
            "pieces": sum(len(pieces.ids) for pieces in self._pieces),
            "words": sum(len(pieces.of_word) for pieces in self._pieces),
            "words_without_pieces": sum(not own for pieces in self._pieces for own in pieces.of_word),
            "rows": len(self._rows),
        }

    @property
    def index(self) -> dict[str, np.ndarray]:
        columns = defaultdict(list)
        for row in self._rows:
            ids = self._pieces[row.sentence].ids
            target = row.pieces[-1] + (self._model.kind == "causal")
            predicts = self._settings.rows == "piece" and target < len(ids)
            columns["sentence"].append(row.sentence)
            columns["word"].append(row.word)
            columns["token"].append(ids[row.pieces[0]])
            columns["target"].append(ids[target] if predicts else NO_TARGET)
        return {name: np.array(column, np.int32) for name, column in columns.items()}

    def shards(
        self, layers: Sequence[str], batch_tokens: int | None = None, shard_bytes: int = SHARD_BYTES
    ) -> Iterator[dict[str, np.ndarray]]:
        """For consecutive rows, a float32 array of (rows, width) for each layer."""
        budget = batch_tokens or (16384 if self._model.device.type == "cuda" else 1024)
        width = self._model.network.config.get_text_config().hidden_size
        size = max(shard_bytes // (4 * width * len(layers)), 1)
        with tqdm(
            total=len(self._rows), desc="activations", unit="row", unit_scale=True, delay=2, mininterval=1
        ) as bar:
            start = 0
            while start < len(self._rows):
                stop = start + size
                while stop < len(self._rows) and self._rows[stop].sentence == self._rows[stop - 1].sentence:
                    stop += 1
                yield self._shard(self._rows[start:stop], layers, budget, bar)
                start = stop

    def _shard(self, rows: list[_Row], layers: Sequence[str], budget: int, bar: tqdm) -> dict[str, np.ndarray]:
        shard: dict[str, torch.Tensor] = {}

        def pool(reads: list[torch.Tensor], layer: str, states: torch.Tensor) -> None:
            sequence, position, row, weight = reads
            if layer not in shard:
                shard[layer] = torch.zeros(len(rows), states.shape[-1], device=states.device)
            shard[layer].index_add_(0, row, states[sequence, position].float() * weight[:, None])

        passes = self._passes(rows)
        for batch in batches([len(one.ids) for one in passes], budget):
            reads = [(place, *read) for place, index in enumerate(batch) for read in passes[index].reads]
            columns = [torch.tensor(column, device=self._model.device) for column in zip(*reads, strict=True)]
            self._model.read([passes[index].ids for index in batch], layers, partial(pool, columns))
            bar.update(min(sum(weight for *_, weight in reads), bar.total - bar.n))
        return {layer: shard[layer].cpu().numpy() for layer in layers}

    def _passes(self, rows: list[_Row]) -> list[_Pass]:
        """The distinct inputs that these rows need: one a window, or one a masked piece."""
        model, aligner = self._model, self._model.aligner
        mask = aligner.mask_id if self._settings.view == "masked" else None
        passes: dict[tuple[int, ...], _Pass] = {}
        for number, row in enumerate(rows):
            ids = self._pieces[row.sentence].ids
            for piece in row.pieces:
                start = window_start(piece, len(ids), model.window, model.kind == "causal")
                position = len(aligner.prefix) + piece - start
                sequence = aligner.prefix + ids[start : start + model.window] + aligner.suffix
                if mask is not None:
                    sequence[position] = mask
                one = passes.setdefault(tuple(sequence), _Pass(sequence, []))
                one.reads.append((position, number, 1 / len(row.pieces)))
        return list(passes.values())
