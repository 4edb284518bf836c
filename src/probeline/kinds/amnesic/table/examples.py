"""A few scored sentences, with the model's answer before and after each erasure."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from probeline.seeds import generator
from probeline.store.records import Record

EACH, AROUND = 3, 15  # EACH examples are shown for an erasure, with AROUND words on either side.


def examples_of(record: Record, seed: int) -> Iterator[dict[str, Any]]:
    """Yield a seeded sample of the items in a behaviour's record that the model gets wrong only after the edit."""
    items, before = record.under("rows"), record.arrays["vanilla/predicted"][0]
    names = dict(zip(record.arrays["answers/ids"].tolist(), record.arrays["answers/names"], strict=True))
    trials = {
        (trial["layer"], trial["position"], trial["condition"]): record.arrays[f"trials/{number}/predicted"][0]
        for number, trial in enumerate(record.info["trials"])
        if not trial["step"]
    }
    for (layer, position, condition), after in trials.items():
        if condition != "amnesic":
            continue
        answers = {"target": items["target"], "vanilla": before, "amnesic": after}
        answers["random_matched"] = trials[layer, position, "random_matched"]
        broken = np.flatnonzero((before == items["target"]) & (after != before))
        for item in np.sort(generator(seed, "examples").permutation(broken)[:EACH]):
            words = record.arrays["sentences"][items["sentence"][item]].split("\t")
            site = {
                "layer": layer,
                "position": position,
                "sentence": _shown(words, int(record.arrays["answers/word"][item])),
            }
            yield site | {column: names[answer_ids[item]] for column, answer_ids in answers.items()}


def _shown(words: list[str], word: int) -> str:
    """Return the words around `word`, with that word marked. `word` is −1 if the whole text is classified."""
    start = max(word - AROUND, 0)
    stop = start + 2 * AROUND + 1
    marked = [f"«{form}»" if place == word else form for place, form in enumerate(words)]
    return " ".join(["…"] * (start > 0) + marked[start:stop] + ["…"] * (stop < len(words)))
