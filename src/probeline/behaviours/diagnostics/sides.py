"""Score the sides of each item (its two or three sentences) by one or more rules, in one set of batches."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from probeline.behaviours.queries import SAME_PIECES, Unscorable
from probeline.corpus.items import Item
from probeline.models.model import LanguageModel
from probeline.models.scoring import Query, Scorer


class SideScores(NamedTuple):
    """The scores from one method."""

    items: np.ndarray
    """The places of the items that the method applies to."""
    values: np.ndarray
    """The scores, as (conditions, items, sides). They are NaN for an item that is skipped."""
    skipped: np.ndarray
    """The reason why each item was skipped, or an empty string."""


class Rule(NamedTuple):
    sides: Callable[[LanguageModel, Item], list[list[Query]]]
    combine: Callable[[np.ndarray], np.ndarray]
    """Turns a side's log-probabilities, (conditions, queries), into its scores."""
    applies: Callable[[Item], bool] = bool


def total(logs: np.ndarray) -> np.ndarray:
    return logs.sum(1)


def mean(logs: np.ndarray) -> np.ndarray:
    return logs.mean(1)


def queries_of(model: LanguageModel, rule: Rule, item: Item) -> list[list[Query]]:
    """Return the queries of each side.

    Sides that the model cannot tell apart would tie, which says nothing of its preference.
    """
    sides = rule.sides(model, item)
    if len(set(map(tuple, sides))) < len(sides):
        raise Unscorable(SAME_PIECES)
    return sides


def score_sides(scorer: Scorer, items: Sequence[Item], rules: Mapping[str, Rule], sides: int) -> dict[str, SideScores]:
    queries: list[Query] = []
    slots, results = [], {}
    for method, rule in rules.items():
        places = [place for place, item in enumerate(items) if rule.applies(item)]
        values, skipped = np.full((len(scorer.conditions), len(places), sides), np.nan), [""] * len(places)
        for number, place in enumerate(places):
            try:
                asked = queries_of(scorer.model, rule, items[place])
            except Unscorable as reason:
                skipped[number], asked = str(reason), []
            for side, side_queries in enumerate(asked):
                slots.append((rule, values[:, number, side], slice(len(queries), len(queries) + len(side_queries))))
                queries += side_queries
        results[method] = SideScores(np.array(places, int), values, np.array(skipped, str))
    logs = scorer.log_probabilities(queries)
    for rule, slot, part in slots:
        slot[:] = rule.combine(logs[:, part])
    return results
