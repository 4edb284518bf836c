"""Which positions of a model's input an edit touches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from probeline.config.layers import HEAD
from probeline.corpus.sentence import Annotation
from probeline.experiments.choices import chosen_words
from probeline.models.model import LanguageModel
from probeline.models.passes import SPECIAL, Change, Pass


@dataclass(frozen=True)
class Placement:
    """Without `at`: every piece, and the token that a classifier reads; or the one token that `pool` names."""

    model: LanguageModel
    annotation: Annotation
    pool: str | None = None
    """That of the sentence rows on which the edit was fitted; None for piece rows."""
    at: dict[str, Any] | None = None
    _last: dict[str, tuple[list[Pass], Tensor]] = field(default_factory=dict, repr=False, compare=False)
    """By layer: the latest batch with its edited places, since dozens of conditions meet it in a row."""

    def _chosen(self, one: Pass) -> list[int]:
        content = [position for position, word in enumerate(one.words) if word != SPECIAL]
        if self.at:
            chosen = chosen_words(self.annotation, one.sentence, self.at)
            return [position for position in content if one.words[position] in chosen]
        if self.pool in ("cls", "last"):
            return [0] if self.pool == "cls" else content[-1:]
        if self.model.classes:
            return sorted({*content, 0 if self.model.kind == "masked" else len(one.ids) - 1})
        return content

    def positions(self, one: Pass, layer: str) -> list[int]:
        """Those that have a path to the output. The others would only distort the match of a control."""
        chosen, read = self._chosen(one), {position for position, *_ in one.reads}
        if layer == HEAD and self.model.classes:  # one vector for the whole text, which has no words to choose
            return [] if self.at else sorted(read)
        if layer in (HEAD, str(len(self.model.blocks))):
            return [position for position in chosen if position in read]
        return [position for position in chosen if self.model.kind != "causal" or position <= max(read)]

    def change(self, layer: str, edit: Callable[[Tensor], Tensor]) -> Change:
        """Replace the states at these positions by `edit(states)`."""

        def changed(batch: list[Pass], states: Tensor) -> Tensor:
            if (known := self._last.get(layer)) is None or known[0] is not batch:
                places = [(number, at) for number, one in enumerate(batch) for at in self.positions(one, layer)]
                known = self._last[layer] = batch, torch.tensor(places, device=states.device)
            if not len(known[1]):
                return states
            index = tuple(known[1].T)
            return states.index_put(index, edit(states[index]))

        return changed

    def at_head(self, passes: Sequence[Pass]) -> np.ndarray:
        """For each row that `passes` read: whether it is edited at `head`."""
        rows: dict[int, bool] = {}
        for one in passes:
            edited = set(self.positions(one, HEAD))
            rows |= {row: position in edited for position, row, _ in one.reads}
        return np.array([rows[row] for row in range(len(rows))])
