"""Properties that mean nothing, from other generators than the placebos' own. Each labels a sentence's words."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.special import ndtri

from probeline.seeds import uniform

Score = Callable[[list[str], int], list[float]]
"""From a sentence's words in lower case and a seed, a number in [0, 1) for each word."""


def _hashed(part: Callable[[str], str], words: list[str], seed: int) -> list[float]:
    return [uniform(seed, "meaningless", part(word)) for word in words]


def _noisy(words: list[str], seed: int) -> list[float]:
    """As the word's hash, except for a tenth of its occurrences."""
    chances = [uniform(seed, "noise", *words, place) for place in range(len(words))]
    return [
        10 * chance if chance < 0.1 else usual for chance, usual in zip(chances, _hashed(str, words, seed), strict=True)
    ]


def _votes(words: list[str], seed: int) -> list[float]:
    """Each word votes for or against, and a sentence has their sum."""
    return [sum(round(score) - 0.5 for score in _hashed(str, words, seed)) + uniform(seed, *words) / 4] * len(words)


def _strongest(words: list[str], seed: int) -> list[float]:
    """The largest hash of any word, so a sentence is in the top class if it has a word from an arbitrary list."""
    return [max(_hashed(str, words, seed))] * len(words)


def _first_word(words: list[str], seed: int) -> list[float]:
    return _hashed(str, words[:1], seed) * len(words)


def _short_words(words: list[str], seed: int) -> list[float]:
    """The sum of normal scores, over the words of at most three letters."""
    scores = ndtri(_hashed(str, words, seed)) * [len(word) <= 3 for word in words]
    return [float(scores.sum()) + uniform(seed, *words) / 100] * len(words)


OF_WORDS: dict[str, Score] = {
    "word": partial(_hashed, str),
    "inner letters": partial(_hashed, lambda word: word[1:3] + str(len(word))),
    "noisy word": _noisy,
}
OF_SENTENCES: dict[str, Score] = {
    "votes": _votes,
    "strongest": _strongest,
    "first word": _first_word,
    "short words": _short_words,
}


def labelled(sentences: Sequence[list[str]], score: Score, classes: int, seed: int) -> list[list[str]]:
    """So many classes of about equal size, or with 0 a quantity."""
    scores = [score([word.lower() for word in words], seed) for words in sentences]
    if not classes:
        return [[repr(value) for value in values] for values in scores]
    cuts = np.quantile(np.concatenate(scores), np.arange(1, classes) / classes)
    return [[f"class {number}" for number in np.searchsorted(cuts, values)] for values in scores]
