"""Minimal pairs (Warstadt et al. 2020; Kauf and Ivanova 2023). The sides are the good and the bad sentence."""

from collections.abc import Sequence

from probeline.behaviours.diagnostics.sides import Rule, SideScores, score_sides, total
from probeline.behaviours.queries import likelihood, masked, pieces_of
from probeline.corpus.items import Item
from probeline.models.alignment import Pieces
from probeline.models.model import LanguageModel
from probeline.models.scoring import Query, Scorer


def _pair(model: LanguageModel, item: Item) -> list[Pieces]:
    return [pieces_of(model, item[side]) for side in ("sentence_good", "sentence_bad")]


def _within_word(model: LanguageModel, pieces: Pieces) -> list[Query]:
    """Each piece is masked together with the later pieces of its word."""
    return [
        masked(model, pieces.ids, place, (other for other in pieces.of_word[word] if other > place))
        for place, word in enumerate(pieces.owners)
    ]


_RULES = {
    "likelihood": Rule(lambda model, item: [likelihood(model, side.ids) for side in _pair(model, item)], total),
    "within_word": Rule(lambda model, item: [_within_word(model, side) for side in _pair(model, item)], total),
}


def score(scorer: Scorer, items: Sequence[Item], methods: Sequence[str]) -> dict[str, SideScores]:
    return score_sides(scorer, items, {method: _RULES[method] for method in methods}, 2)
