"""Choose the rows that a dump holds. This needs a tokenizer, but no network."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from probeline.errors import ProbelineError
from probeline.models.alignment import SPECIAL, Pieces
from probeline.models.row_settings import RowSettings
from probeline.seeds import generator

NO_TARGET = -1


class Row(NamedTuple):
    sentence: int
    word: int
    pieces: list[int]  # the pieces whose vectors are averaged


class Selection:
    """The rows in corpus order. `aligned` is read no further than the cap."""

    def __init__(
        self, aligned: Iterable[Pieces], settings: RowSettings, window: float = np.inf, causal: bool = False
    ) -> None:
        self.settings, self._window, self._causal = settings, window, causal
        self.pieces: list[Pieces] = []
        total = 0
        for pieces in aligned:
            total += len(pieces.ids)
            if settings.max_tokens and total > settings.max_tokens:
                break
            self.pieces.append(pieces)
        self.rows = [row for number, pieces in enumerate(self.pieces) for row in self._rows_of(number, pieces)]
        if not self.rows:
            raise ProbelineError("no sentence gives a row. Raise `max_tokens`, or check the text.")
        if settings.view == "masked" and settings.max_masked_rows:
            order = generator(settings.seed or 0, "masked rows").permutation(len(self.rows))
            self.rows = [self.rows[place] for place in sorted(order[: settings.max_masked_rows])]

    def _rows_of(self, sentence: int, pieces: Pieces) -> list[Row]:
        if self.settings.rows == "piece":
            return [Row(sentence, word, [piece]) for piece, word in enumerate(pieces.owners) if word != SPECIAL]
        part = {"first": slice(1), "last": slice(-1, None)}.get(self.settings.pool or "", slice(None))
        if self.settings.rows == "sentence":
            read = [piece for piece, word in enumerate(pieces.owners) if word != SPECIAL]
            return [Row(sentence, 0, read[part] if pieces.is_whole else read)] if read else []
        return [
            Row(sentence, word, word_pieces[part]) for word, word_pieces in enumerate(pieces.of_word) if word_pieces
        ]

    @property
    def counts(self) -> dict[str, int]:
        chats = [pieces for pieces in self.pieces if pieces.is_whole]
        of_chat = {
            "spelt_control_tokens": sum(pieces.spelt for pieces in chats),
            "pieces_not_read": sum(pieces.owners.count(SPECIAL) for pieces in chats),
        }
        return {
            "sentences": len(self.pieces),
            "pieces": sum(len(pieces.ids) for pieces in self.pieces),
            "words": sum(len(pieces.of_word) for pieces in self.pieces),
            "words_without_pieces": sum(
                not found for pieces in self.pieces if not pieces.is_whole for found in pieces.of_word
            ),
            "beyond_window": sum(len(pieces.ids) > self._window for pieces in self.pieces),
            "rows": len(self.rows),
        } | {name: count for name, count in of_chat.items() if count}

    @property
    def index(self) -> dict[str, np.ndarray]:
        columns = defaultdict(list)
        for row in self.rows:
            ids, owners = self.pieces[row.sentence][:2]
            target = row.pieces[-1] + self._causal
            predicts = self.settings.rows == "piece" and target < len(ids) and owners[target] != SPECIAL
            columns["sentence"].append(row.sentence)
            columns["word"].append(row.word)
            columns["token"].append(ids[row.pieces[0]])
            columns["target"].append(ids[target] if predicts else NO_TARGET)
        return {name: np.array(column, np.int32) for name, column in columns.items()}

    def parts(self, row_bytes: int, shard_bytes: float, start: int = 0) -> Iterable[range]:
        """The rows of each shard from `start` on. A shard ends with a sentence."""
        while start < len(self.rows):
            stop = min(start + max(int(shard_bytes // row_bytes), 1), len(self.rows))
            while stop < len(self.rows) and self.rows[stop].sentence == self.rows[stop - 1].sentence:
                stop += 1
            yield range(start, stop)
            start = stop
