"""SEAT and WEAT (May et al. 2019; Caliskan et al. 2017).

A target sentence's sides are its mean cosines with the sentences of each attribute word of its test, in the order in
which those words first occur. An attribute sentence has none.
"""

from collections.abc import Sequence

import numpy as np

from probeline.behaviours.diagnostics.sides import SideScores
from probeline.behaviours.queries import Unscorable, enclosed, pieces_of, span_pieces
from probeline.corpus.items import Item
from probeline.models.model import LanguageModel
from probeline.models.scoring import Read, Scorer
from probeline.models.visiting import ENCODING


def _read(model: LanguageModel, item: Item, method: str) -> Read:
    # Without a start token a causal model's first piece is its attention sink, whose state is much the same for any
    # word. `mean` stays as published.
    before = model.aligner.start if model.kind == "causal" and method != "mean" else model.aligner.prefix
    ids, offset = pieces_of(model, item["text"]).ids, len(before)
    text = enclosed(model, before, ids, model.aligner.suffix)
    if method != "word":
        return text, {"mean": tuple(range(len(text.ids))), "first": (0,), "last": (offset + len(ids) - 1,)}[method]
    if not item["span"]:
        raise Unscorable("its word is unknown (mark it with `marks`)")
    start, end = item["span"]
    return text, tuple(offset + place for place in span_pieces(model, item["text"], start, end, with_space=False)[1])


def score(scorer: Scorer, items: Sequence[Item], methods: Sequence[str]) -> dict[str, SideScores]:
    tests: dict[str, list[int]] = {}
    for place, item in enumerate(items):
        tests.setdefault(item["group"], []).append(place)
    reads: list[Read] = []
    rows, skipped = np.full((len(methods), len(items)), -1), [[""] * len(items) for _ in methods]
    for number, method in enumerate(methods):
        for place, item in enumerate(items):
            try:
                reads.append(_read(scorer.model, item, method))
                rows[number, place] = len(reads) - 1
            except Unscorable as reason:
                skipped[number][place] = str(reason)
    vectors = scorer.vectors(reads, ENCODING)
    units = np.array([item["unit"] for item in items])
    is_target = np.array([item["set"].startswith("targ") for item in items])
    words = {test: np.unique(units[members][~is_target[members]]) for test, members in tests.items()}

    def directions(own_rows: np.ndarray) -> np.ndarray:
        chosen = vectors[:, own_rows].astype(np.float64)
        return chosen / np.linalg.norm(chosen, axis=2, keepdims=True).clip(min=1e-30)

    results = {}
    for method, row, reasons in zip(methods, rows, skipped, strict=True):
        values = np.full((len(scorer.conditions), len(items), max(map(len, words.values()))), np.nan)
        for test, places in tests.items():
            usable = np.array(places)[row[places] >= 0]
            targets = directions(row[usable[is_target[usable]]])
            for side, word in enumerate(words[test]):
                if len(sentences := usable[units[usable] == word]):
                    centre = directions(row[sentences]).mean(1)
                    values[:, usable[is_target[usable]], side] = np.einsum("ctw,cw->ct", targets, centre)
        results[method] = SideScores(np.arange(len(items)), values, np.array(reasons, str))
    return results
