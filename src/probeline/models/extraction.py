"""Turn sentences into rows of activations."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

import numpy as np
from tqdm import tqdm

from probeline.corpus.sentence import Sentence
from probeline.errors import ProbelineError
from probeline.models.batching import window_start
from probeline.models.model import LanguageModel
from probeline.models.passes import Condition, Pass, collect, frame, opening
from probeline.models.row_settings import RowSettings
from probeline.models.selection import Row, Selection
from probeline.sites import HEAD, NEURONS, Site
from probeline.store.contents import MASKABLE

SHARD_BYTES = 128e6


class Extraction(Selection):
    """The rows of one dump: `index` at once, the activations shard by shard."""

    def __init__(self, model: LanguageModel, sentences: Sequence[Sentence], settings: RowSettings) -> None:
        if settings.view == "masked" and (model.kind not in MASKABLE or model.aligner.mask_id is None):
            raise ProbelineError("only a masked model with a mask token has a masked view. Use `unmasked`.")
        self._model, (self._prefix, self._size) = model, opening(model, settings.after_start)
        super().__init__(map(model.aligner.align, sentences), settings, self._size, model.kind == "causal")

    @property
    def layers(self) -> list[str]:
        """The layers that have rows of this kind. A classifier's `head` has only one vector for each sentence."""
        by_word = self._model.classes and self.settings.rows != "sentence"
        return [layer for layer in self._model.layers if not (layer == HEAD and by_word)]

    def row_bytes(self, layers: Sequence[str]) -> int:
        """The size of a row at all whole layers, or roughly at these sites if that is more.

        Shards are cut by it, so a layer has the same batches, and so the same digits, whichever layers are dumped with
        it. Sites that are wider together than all layers make shards shorter, which can change the last digits.
        """
        groups = {site.group: 4 if site.part == NEURONS else 1 for site in map(Site.parse, layers)}
        return 4 * self._model.width * max(len(self.layers), sum(groups.values()))

    def shards(
        self,
        layers: Sequence[str],
        batch_tokens: int | None = None,
        shard_bytes: float = SHARD_BYTES,
        start: int = 0,
        stop: int | None = None,
    ) -> Iterator[dict[str, np.ndarray]]:
        """Yield the rows from `start` to `stop` in shards.

        A shard has a float32 array of (rows, width) for each layer.
        """
        stop = stop or len(self.rows)
        look = {"desc": "activations", "unit": "row", "unit_scale": True, "delay": 2, "mininterval": 1}
        with tqdm(total=stop - start, **look) as bar:
            for part in takewhile(
                lambda part: part.start < stop, self.parts(self.row_bytes(layers), shard_bytes, start)
            ):
                passes = self.passes(range(part.start, min(part.stop, stop)))
                yield collect(
                    self._model, passes, [Condition({}, layers, self.settings.pool == "max")], batch_tokens, bar
                )[0]

    def passes(self, numbers: Iterable[int]) -> list[Pass]:
        """Return the inputs that these rows need: one for each window, or one for each masked piece.

        Their reads number the rows by their place in `numbers`.
        """
        model, masked = self._model, self.settings.view == "masked"
        passes: dict[tuple[int, int, int | None], Pass] = {}
        for place, number in enumerate(numbers):
            row = self.rows[number]
            pieces, reads = self.pieces[row.sentence], self._reads(row)
            for start, position in reads:
                key = (row.sentence, start, position if masked else None)
                if key not in passes:
                    passes[key] = frame(model, pieces, row.sentence, start, key[2], self.settings.after_start)
                passes[key].reads.append((position, place, 1 / len(reads)))
        return list(passes.values())

    def _reads(self, row: Row) -> list[tuple[int, int]]:
        """The window's start and the position in the input, for each vector that the row averages."""
        model, length = self._model, len(self.pieces[row.sentence].ids)
        before = 0 if (is_whole := self.pieces[row.sentence].is_whole) else len(self._prefix)
        starts = [window_start(piece, length, self._size, model.kind == "causal") for piece in row.pieces]
        if self.settings.rows == "sentence" and self.settings.pool in (("cls",) if is_whole else ("cls", "last")):
            position = 0 if self.settings.pool == "cls" else before + min(length, self._size) - 1
            return [(start, position) for start in sorted(set(starts))]
        return [(start, before + piece - start) for start, piece in zip(starts, row.pieces, strict=True)]
