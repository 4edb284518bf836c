"""Word prediction as a behaviour: one item for each piece."""

from dataclasses import replace

import numpy as np

from probeline.behaviours.behaviour import Behaviour
from probeline.models.row_settings import RowSettings


class WordPredictionBehaviour(Behaviour):
    def _row_settings(self, rows: RowSettings) -> RowSettings:
        return replace(rows, rows="piece", pool=None)

    def _answered_words(self) -> np.ndarray:
        return self._extraction.index["word"][self.items["row"] + (self.model.kind == "causal")]

    def _columns(self, index: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        columns = self._labelled(index, index["target"], "next" if self.model.kind == "causal" else "current", True)
        places = zip(columns["sentence"], columns["word"], strict=True)
        return columns | {"form": np.array([self.annotation["words"][sentence][word] for sentence, word in places])}
