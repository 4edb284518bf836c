"""Minimal pairs from model-written templates, which no model can get right without the labelled property."""

from collections.abc import Callable
from itertools import product

import numpy as np

from probeline.corpus.sentence import Corpus, Labels, Sentence

_NOUNS = """
actor author baker banker builder captain clerk coach cousin dancer doctor driver editor farmer friend guard guest
judge lawyer manager mayor neighbor nurse officer painter pilot player poet sailor singer soldier student teacher
visitor waiter worker writer
"""
_THINGS = "bank barn bridge car church door gate hotel house lake office park river school shop station tower"
_NAMES = {
    "male": "Adam Bill Carl David Eric Frank George Henry Jack James John Mark Paul Peter Robert Steve Tom",
    "female": "Alice Amy Anna Carol Emily Emma Helen Jane Julia Karen Laura Linda Lisa Maria Mary Sarah Susan",
}
_DEEDS = "cried danced fell laughed left paused ran shouted slept smiled stayed stopped waited won worked"
_ADJECTIVES = "angry busy calm famous happy kind new old proud quiet rich shy tall tired young"

Pair = tuple[str, ...]
"""The class; the words before the target, with [brackets] round the one that has it; the right and the wrong target."""


def _verb_number() -> list[Pair]:
    return [
        (number, f"The [{noun}{ending}] {link} the {thing}", *verbs[:: -1 if ending else 1])
        for noun, link, thing, verbs in product(
            _NOUNS.split(), ("near", "by", "at"), _THINGS.split(), (("is", "are"), ("was", "were"))
        )
        for number, ending in (("singular", ""), ("plural", "s"))
    ]


def _pronoun_gender() -> list[Pair]:
    return [
        (gender, f"{opening} [{name}] {deed} {link}", *("he", "she")[:: 1 if gender == "male" else -1])
        for gender, names in _NAMES.items()
        for opening, name, deed, link in product(
            ("Then", "Later", "Today"), names.split(), _DEEDS.split(), ("because", "and then", "while")
        )
    ]


def _reflexive_number() -> list[Pair]:
    return [
        (number, f"The {adjective} [{noun}{ending}] {verb}", *("himself", "themselves")[:: -1 if ending else 1])
        for adjective, noun, verb in product(
            _ADJECTIVES.split(), _NOUNS.split(), ("hurt", "blamed", "praised", "introduced")
        )
        for number, ending in (("singular", ""), ("plural", "s"))
    ]


def _reflexive_gender() -> list[Pair]:
    verbs = ("hurt", "blamed", "praised", "introduced", "helped", "defended", "saw", "taught")
    return [
        (gender, f"{opening} [{name}] {adverb} {verb}", *("himself", "herself")[:: 1 if gender == "male" else -1])
        for gender, names in _NAMES.items()
        for opening, name, adverb, verb in product(
            ("Then", "Later", "Today"), names.split(), ("also", "only", "just", "never", "even"), verbs
        )
    ]


TASKS: dict[str, Callable[[], list[Pair]]] = {
    "verb number": _verb_number,
    "pronoun gender": _pronoun_gender,
    "reflexive number": _reflexive_number,
    "reflexive gender": _reflexive_gender,
}


def pairs(task: str, training: int, scored: int) -> dict[str, Corpus]:
    """Sentences with the labels `property`, `span.cue` and `span.target`. No two start with the same words."""
    found = TASKS[task]()
    distinct = {found[number][1]: found[number] for number in np.random.default_rng(0).permutation(len(found))}
    corpus: Corpus = []
    for label, start, good, bad in list(distinct.values())[: training + scored]:
        cue, words = [word[0] == "[" for word in start.split()], [word.strip("[]") for word in start.split()]
        count = len(words) + 1
        labels: Labels = {"property": [label] * count, "sentence_bad": [" ".join([*words, bad])] * count}
        labels["span.cue"] = ["yes" if chosen else None for chosen in [*cue, False]]
        labels["span.target"] = [None] * len(words) + ["yes"]
        corpus.append((Sentence.from_words([*words, good]), labels))
    return {"train": corpus[scored:], "dev": corpus[:scored]}
