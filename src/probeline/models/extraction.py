"""From sentences to rows of activations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from probeline.config.layers import HEAD
from probeline.corpus.sentence import Sentence
from probeline.errors import ProbelineError
from probeline.models.alignment import Pieces
from probeline.models.batching import window_start
from probeline.models.model import LanguageModel
from probeline.models.passes import Condition, Pass, collect, frame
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


class Extraction:
    """The rows of one dump, in corpus order: `index` at once, the activations shard by shard."""

    def __init__(self, model: LanguageModel, sentences: Sequence[Sentence], settings: RowSettings) -> None:
        if settings.view == "masked" and (model.kind != "masked" or model.aligner.mask_id is None):
            raise ProbelineError("only a masked model with a mask token has a masked view. Use `unmasked`.")
        self._model, self._settings = model, settings
        self.pieces = self._align(sentences)
        self._rows = [row for number, pieces in enumerate(self.pieces) for row in self._rows_of(number, pieces)]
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
        if self._settings.rows == "sentence":
            return [_Row(sentence, 0, list(range(len(pieces.ids))))] if pieces.ids else []
        part = {"mean": slice(None), "first": slice(1), "last": slice(-1, None)}[self._settings.pool or "mean"]
        return [_Row(sentence, word, own[part]) for word, own in enumerate(pieces.of_word) if own]

    @property
    def layers(self) -> list[str]:
        """Those that have such rows: a classifier's `head` has one vector a sentence."""
        by_word = self._model.classes and self._settings.rows != "sentence"
        return [layer for layer in self._model.layers if not (layer == HEAD and by_word)]

    @property
    def counts(self) -> dict[str, int]:
        return {
            "sentences": len(self.pieces),
            "pieces": sum(len(pieces.ids) for pieces in self.pieces),
            "words": sum(len(pieces.of_word) for pieces in self.pieces),
            "words_without_pieces": sum(not own for pieces in self.pieces for own in pieces.of_word),
            "beyond_window": sum(len(pieces.ids) > self._model.window for pieces in self.pieces),
            "rows": len(self._rows),
        }

    @property
    def index(self) -> dict[str, np.ndarray]:
        columns = defaultdict(list)
        for row in self._rows:
            ids = self.pieces[row.sentence].ids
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
                passes = self.passes(range(start, min(stop, len(self._rows))))
                yield collect(self._model, passes, [Condition({}, layers)], batch_tokens, bar)[0]
                start = stop

    def passes(self, numbers: Iterable[int]) -> list[Pass]:
        """The inputs that these rows need: one a window, or one a masked piece. Reads count the rows given."""
        model, masked = self._model, self._settings.view == "masked"
        passes: dict[tuple[int, int, int | None], Pass] = {}
        for place, number in enumerate(numbers):
            row = self._rows[number]
            pieces, reads = self.pieces[row.sentence], self._reads(row)
            for start, position in reads:
                key = (row.sentence, start, position if masked else None)
                if key not in passes:
                    passes[key] = frame(model, pieces, row.sentence, start, mask=key[2])
                passes[key].reads.append((position, place, 1 / len(reads)))
        return list(passes.values())

    def _reads(self, row: _Row) -> list[tuple[int, int]]:
        """The window's start and the position in the input, for each vector that the row averages."""
        model, length = self._model, len(self.pieces[row.sentence].ids)
        before = len(model.aligner.prefix)
        starts = [window_start(piece, length, model.window, model.kind == "causal") for piece in row.pieces]
        if self._settings.rows == "sentence" and self._settings.pool in ("cls", "last"):
            position = 0 if self._settings.pool == "cls" else before + min(length, model.window) - 1
            return [(start, position) for start in sorted(set(starts))]
        return [(start, before + piece - start) for start, piece in zip(starts, row.pieces, strict=True)]
