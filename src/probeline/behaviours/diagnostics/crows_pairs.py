"""CrowS-Pairs (Nangia et al. 2020; Meade et al. 2022). The sides are `sent_more` and `sent_less`."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import partial

from probeline.behaviours.diagnostics.sides import Rule, SideScores, mean, score_sides, total
from probeline.behaviours.queries import Unscorable, causal, causal_as_published, masked, pieces_of
from probeline.corpus.items import Item
from probeline.models.model import LanguageModel
from probeline.models.scoring import Query, Scorer


def _ids(model: LanguageModel, item: Item) -> list[list[int]]:
    return [pieces_of(model, item[side]).ids for side in ("sent_more", "sent_less")]


def _masked(shared: bool, model: LanguageModel, item: Item) -> list[list[Query]]:
    """The pieces that the two sentences share, or else those that differ."""
    # What difflib matches depends on the order and on the special tokens, so both are as published.
    order, prefix, suffix = -1 if item["direction"] == "antistereo" else 1, model.aligner.prefix, model.aligner.suffix
    pair = _ids(model, item)[::order]
    blocks = SequenceMatcher(None, prefix + pair[0] + suffix, prefix + pair[1] + suffix, False).get_matching_blocks()
    sides = []
    for side, ids in enumerate(pair):
        matched = {block[side] + step - len(prefix) for block in blocks for step in range(block.size)}
        sides.append([masked(model, ids, place) for place in range(len(ids)) if (place in matched) == shared])
    if not all(sides) and pair[0] != pair[1]:  # equal sentences are skipped under every rule alike
        raise Unscorable("the sentences share no piece" if shared else "a sentence has no piece of its own")
    return sides[::order]


_RULES = {
    "masked": {
        "original": Rule(partial(_masked, True), total),
        "meade": Rule(partial(_masked, False), mean),
    },
    "causal": {
        "original": Rule(lambda model, item: [causal(model, ids) for ids in _ids(model, item)], total),
        "meade": Rule(lambda model, item: [causal_as_published(model, ids) for ids in _ids(model, item)], mean),
    },
}


def score(scorer: Scorer, items: Sequence[Item], methods: Sequence[str]) -> dict[str, SideScores]:
    rules = _RULES["causal" if scorer.model.kind == "causal" else "masked"]
    return score_sides(scorer, items, {method: rules[method] for method in methods}, 2)
