"""The one way to edit a running model: a function of a layer's states, at chosen positions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from probeline.corpus.annotation import Annotation
from probeline.corpus.choices import chosen_words
from probeline.corpus.concept import At
from probeline.models.alignment import SPECIAL
from probeline.models.model import LanguageModel
from probeline.models.passes import Change, Pass
from probeline.sites import HEAD, Site


@dataclass(frozen=True)
class Placement:
    """Which positions of an input an edit touches.

    Without `at` that is every piece, and the token that a classifier reads; or the one token that `pool` names.
    """

    model: LanguageModel
    annotation: Annotation = field(default_factory=Annotation)
    """The annotation of the sentences, in which `at` finds its words."""
    pool: str | None = None
    """The pooling of the sentence rows on which the edit was fitted. It is None for piece rows."""
    at: At | None = None
    pieces_only: bool = False
    """Whether to leave alone the token that a classifier reads, as a diagnostic does."""
    _last: dict[str, tuple[list[Pass], Tensor]] = field(default_factory=dict, repr=False, compare=False)
    """Each layer's latest batch with its edited places. It is kept because dozens of conditions use it in a row."""

    def _chosen(self, text: Pass) -> list[int]:
        content = [position for position, word in enumerate(text.words) if word != SPECIAL]
        if self.at:
            chosen = chosen_words(self.annotation, text.sentence, self.at)
            return [position for position in content if text.words[position] in chosen]
        if self.pool in ("cls", "last"):
            return [0] if self.pool == "cls" else content[-1:]
        if self.model.classes and not self.pieces_only:
            return sorted({*content, 0 if self.model.kind == "masked" else len(text.ids) - 1})
        return content

    def positions(self, text: Pass, layer: str) -> list[int]:
        """Return the positions to edit.

        Only positions with a path to the output are edited. The others would only distort the match of a control.
        """
        chosen, read = self._chosen(text), {position for position, *_ in text.reads}
        if layer == HEAD and self.model.classes:  # one vector for the whole text, which has no words to choose
            return [] if self.at else sorted(read)
        model, site = self.model, Site.parse(layer)
        if model.decoder_blocks and not site.in_decoder:
            return chosen
        is_last = site.block >= len(model.decoder_blocks or model.blocks)
        if is_last or (site.in_decoder and model.aligner.sentinel_id in text.ids):
            return [position for position in chosen if position in read]
        return [
            position for position in chosen if not (model.kind == "causal" or site.in_decoder) or position <= max(read)
        ]

    def places(self, batch: list[Pass], layer: str) -> Tensor:
        """The sequence and the position of each state in the batch that is edited, as (states, 2)."""
        if (known := self._last.get(layer)) is None or known[0] is not batch:
            places = [(number, at) for number, text in enumerate(batch) for at in self.positions(text, layer)]
            known = self._last[layer] = batch, torch.tensor(places, device=self.model.device)
        return known[1]

    def at_head(self, passes: Sequence[Pass]) -> np.ndarray:
        """Return whether each row that `passes` read is edited at `head`."""
        rows: dict[int, bool] = {}
        for text in passes:
            edited = set(self.positions(text, HEAD))
            rows |= {row: position in edited for position, row, _ in text.reads}
        return np.array([rows[row] for row in range(len(rows))])

    def of(self, edits: Mapping[str, Callable[[Tensor], Tensor]]) -> dict[str, Change]:
        """The changes of a `Condition` that applies these edits here, each at its layer."""
        return {layer: Intervention(layer, self, edit) for layer, edit in edits.items()}


@dataclass(frozen=True)
class Intervention:
    """Replaces the states of one layer by `edit(states)`, at the positions of a placement."""

    layer: str
    placement: Placement
    edit: Callable[[Tensor], Tensor]

    def __call__(self, batch: list[Pass], states: Tensor) -> Tensor:
        if not len(places := self.placement.places(batch, self.layer)):
            return states
        index = tuple(places.T)
        return states.index_put(index, self.edit(states[index]))
