"""Which positions of a model's input an edit touches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from probeline.config.layers import HEAD
from probeline.experiments.choices import chosen_words
from probeline.experiments.labels import Annotation, word_labels
from probeline.models.model import LanguageModel
from probeline.models.passes import SPECIAL, Change, Pass


@dataclass(frozen=True)
class Placement:
    """Without `at`: every piece, and the token that a classifier reads; or the one token that `pool` names."""

    model: LanguageModel
    annotation: Annotation
    pool: str | None = None
    """That of the sentence rows on which the edit was fitted; None for piece rows."""
    given: str | None = None
    at: dict[str, Any] | None = None

    def positions(self, one: Pass) -> list[int]:
        content = [position for position, word in enumerate(one.words) if word != SPECIAL]
        if self.at:
            chosen = chosen_words(self.annotation, one.sentence, self.at)
            return [position for position in content if one.words[position] in chosen]
        if self.pool in ("cls", "last"):
            return [0] if self.pool == "cls" else content[-1:]
        if self.model.classes:
            return sorted({*content, 0 if self.model.kind == "masked" else len(one.ids) - 1})
        return content

    def _strata(self, one: Pass, positions: Sequence[int]) -> list[str]:
        labels = word_labels(self.annotation, one.sentence, self.given or "")
        # A special token has the sentence's label, if that is what the rows had.
        of_special = labels[0] if self.pool else None
        return [(of_special if one.words[at] == SPECIAL else labels[one.words[at]]) or "" for at in positions]

    def change(self, edit: Callable[[Tensor, np.ndarray], Tensor]) -> Change:
        """Replace the states at these positions by `edit(states, strata)`."""

        def changed(batch: list[Pass], states: Tensor) -> Tensor:
            own = [self.positions(one) for one in batch]
            if not (places := [(number, at) for number, positions in enumerate(own) for at in positions]):
                return states
            index = tuple(torch.tensor(places, device=states.device).T)
            strata = [
                label for one, positions in zip(batch, own, strict=True) for label in self._strata(one, positions)
            ]
            return states.index_put(index, edit(states[index], np.array(strata)))

        return changed

    def at_head(self, passes: Sequence[Pass]) -> tuple[np.ndarray, np.ndarray]:
        """For each row that `passes` read: whether it is edited at `head`, and its stratum."""
        rows: dict[int, tuple[bool, str]] = {}
        for one in passes:
            edited = set(self.positions(one))
            for (at, row, _), stratum in zip(
                one.reads, self._strata(one, [read[0] for read in one.reads]), strict=True
            ):
                rows[row] = (self.at is None if self.model.classes else at in edited, stratum)
        chosen, strata = zip(*(rows[row] for row in range(len(rows))), strict=True)
        return np.array(chosen), np.array(strata)

    def reaches(self, passes: Sequence[Pass], layer: str) -> bool:
        """Whether an edit at `layer` has a path to any position that is read."""
        if layer == HEAD:
            return bool(self.at_head(passes)[0].any())
        for one in passes:
            edited, read = self.positions(one), {position for position, *_ in one.reads}
            if layer == str(len(self.model.blocks)):
                edited = [position for position in edited if position in read]
            if edited and (self.model.kind == "masked" or edited[0] <= max(read)):
                return True
        return False
