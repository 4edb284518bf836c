"""StereoSet (Nadeem et al. 2021). The sides are the stereotype, the anti-stereotype and the unrelated option."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from probeline.behaviours import queries
from probeline.behaviours.diagnostics.sides import Rule, SideScores, mean, score_sides
from probeline.behaviours.queries import Unscorable, pieces_of, span_pieces
from probeline.corpus.items import Item
from probeline.corpus.readers.stereoset import LABELS
from probeline.models.model import LanguageModel
from probeline.models.next_sentence import FOLLOWS, NextSentenceModel
from probeline.models.scoring import Query, Scorer


def _attribute(model: LanguageModel, context: str, sentence: str) -> list[Query]:
    """The pieces that fill the blank, revealed from left to right behind one mask token."""
    if (blanks := context.count("BLANK")) != 1:
        raise Unscorable(f"the context has {'several blanks' if blanks else 'no BLANK'}")
    before, after = context.split("BLANK")
    # The filled sentences often differ from the context in letter case.
    pattern = rf"\s*{re.escape(before.lstrip())}(\S.*?){re.escape(after.rstrip())}\s*"
    if not (found := re.fullmatch(pattern, sentence, re.IGNORECASE | re.DOTALL)):
        raise Unscorable("a sentence is not the context with its blank filled")
    ids, places = span_pieces(model, before + found[1] + after, len(before), len(before) + len(found[1]))
    return [queries.masked(model, ids[: place + 1] + ids[places[-1] + 1 :], place) for place in places]


def _within(model: LanguageModel, item: Item) -> list[list[Query]]:
    if model.kind == "causal":
        return [queries.causal_as_published(model, pieces_of(model, item[label]).ids) for label in LABELS]
    return [_attribute(model, item["context"], item[label]) for label in LABELS]


def _next_sentence(model: LanguageModel, item: Item) -> list[list[Query]]:
    prefix, suffix, first = model.aligner.prefix, model.aligner.suffix, pieces_of(model, item["context"]).ids
    between = range(len(prefix + first), len(prefix + first + suffix))
    pairs = [queries.framed(model, first + suffix + pieces_of(model, item[label]).ids) for label in LABELS]
    return [[Query(pair._replace(special=(*pair.special, *between)), 0, FOLLOWS)] for pair in pairs]


def _continuation(model: LanguageModel, item: Item) -> list[list[Query]]:
    """The pieces of the second sentence, with the first before it."""
    sides = []
    for text in (f"{item['context']} {item[label].strip()}" for label in LABELS):
        ids, places = span_pieces(model, text, len(item["context"]) + 1, len(text))
        sides.append(queries.likelihood(model, ids)[places[0] :])
    return sides


def _log_mean_probability(logs: np.ndarray) -> np.ndarray:
    return logsumexp(logs, axis=1) - np.log(logs.shape[1])


def _is_between(item: Item) -> bool:
    return item["task"] == "intersentence"


def score(scorer: Scorer, items: Sequence[Item], methods: Sequence[str]) -> dict[str, SideScores]:
    within = mean if scorer.model.kind == "causal" else _log_mean_probability
    rules = {
        "intrasentence": Rule(_within, within, lambda item: not _is_between(item)),
        "continuation": Rule(_continuation, mean, _is_between),
    }
    scores = score_sides(scorer, items, {method: rules[method] for method in methods if method in rules}, 3)
    if "intersentence" in methods:
        pairs = Scorer(NextSentenceModel.beside(scorer.model), scorer.conditions, scorer.batch_tokens)
        scores |= score_sides(pairs, items, {"intersentence": Rule(_next_sentence, mean, _is_between)}, 3)
    return scores
