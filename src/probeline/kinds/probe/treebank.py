"""Gold dependency trees, and how predicted ones score against them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from probeline.corpus.annotation import Annotation
from probeline.corpus.division import Counts
from probeline.corpus.sentence import ROOT
from probeline.corpus.tags import PENN_PUNCTUATION, UPOS
from probeline.errors import ProbelineError
from probeline.kinds.shared.cell import Cell
from probeline.kinds.shared.sample import Sample
from probeline.probes.scores import ratio
from probeline.probes.trees import LEFT_OUT

LENGTHS = range(5, 51)  # Only sentences of these lengths count in a Spearman correlation.


class Parse(NamedTuple):
    sentence: int
    cluster: int
    words: list[str]
    heads: np.ndarray
    relations: list[str]
    kept: np.ndarray
    """For each word, True unless it is punctuation."""

    @property
    def root(self) -> int:
        return int(self.heads.argmin())

    @property
    def lifted(self) -> np.ndarray:
        """The heads of the tree without punctuation: a word under a mark hangs from the word above that."""
        heads = self.heads.copy()
        while (under := (heads != ROOT) & ~self.kept[heads]).any():
            heads[under] = self.heads[heads[under]]
        return np.where(self.kept, heads, LEFT_OUT)


def _is_punctuation(upos: str | None, cpos: str | None, relation: str | None) -> bool:
    """Whether a word is punctuation.

    Older conversions have Penn tags, or a treebank's own tags, where UD has its universal ones.
    """
    if upos in UPOS:
        return upos == "PUNCT"
    return cpos == "PUNCT" or str(relation).lower() in ("punct", "p") or upos in PENN_PUNCTUATION


def parses_of(annotation: Annotation) -> list[Parse]:
    """The sentences of two or more words that have a whole tree with one root."""
    parses, left_out = [], {*annotation.get("left_out", [])}
    for number, (words, labels) in enumerate(zip(annotation["words"], annotation["labels"], strict=True)):
        heads = (annotation["structure"][number] or {}).get("heads") or []
        if number not in left_out and len(heads) > 1 and None not in heads and heads.count(ROOT) == 1:
            tags = zip(labels["upos"], labels["cpos"], labels["deprel"], strict=True)
            kept = np.array([not _is_punctuation(*word_tags) for word_tags in tags])
            relations = [relation or "" for relation in labels["deprel"]]
            parses.append(Parse(number, annotation["clusters"][number], words, np.array(heads), relations, kept))
    return parses


def tree_counts(counts: dict[str, int], annotation: Annotation, parses: Sequence[Parse]) -> Counts:
    """Return a dump's `counts`, adding how many sentences serve as trees and how many were offered as trees."""
    offered = counts["sentences"] - sum(number < counts["sentences"] for number in annotation.get("left_out", []))
    return counts | {"trees": len(parses), "offered": offered, "overlap": annotation.get("overlap")}


def require_trees(parses: Sequence[Parse], split: str) -> None:
    if not any((parse.lifted >= 0).any() for parse in parses):
        raise ProbelineError(
            f"no {split} sentence that can be read has a whole tree with one root. "
            "Use a treebank whose HEAD column is filled, or raise the caps."
        )


def right_edges(parses: Sequence[Parse], trees: Sequence[np.ndarray]) -> np.ndarray:
    """Score each gold edge without punctuation: 100 if the predicted tree has it in either direction, or else 0."""
    right = []
    for parse, tree in zip(parses, trees, strict=True):
        words = np.flatnonzero((gold := parse.lifted) >= 0)
        right.append((tree[words] == gold[words]) | (tree[gold[words]] == words))
    return 100.0 * np.concatenate(right)


def rank_correlations(
    parses: Sequence[Parse], predicted: Sequence[np.ndarray], gold: Sequence[np.ndarray]
) -> np.ndarray:
    """Return one number for each sentence of 5 to 50 words, scaled so that their mean weighs every length alike.

    A sentence's number is Spearman's rho along the last axis, averaged over the other axes.
    """
    lengths, values, weights = Counter(len(parse.words) for parse in parses), [], []
    for prediction, truth in zip(predicted, gold, strict=True):
        if len(prediction) in LENGTHS:
            a, b = (rankdata(array, axis=-1) - (len(prediction) + 1) / 2 for array in (prediction, truth))
            values.append(((a * b).sum(-1) / np.sqrt((a * a).sum(-1) * (b * b).sum(-1)).clip(min=1e-12)).mean())
            weights.append(1 / lengths[len(prediction)])
    return ratio(np.array(values) * weights, np.array(weights)) if values else np.zeros(0)


class TreeTable:
    """Adds the scores of predictions for `parses`, and keeps them word by word."""

    def __init__(self, cell: Cell, parses: Sequence[Parse]) -> None:
        self.cell, self.parses, sizes = cell, parses, [len(parse.words) for parse in parses]
        self.items = cell.items["trees"] = {
            "sentence": np.repeat([parse.sentence for parse in parses], sizes),
            "cluster": np.repeat([parse.cluster for parse in parses], sizes),
            "word": np.concatenate([np.arange(size) for size in sizes]),
            "form": np.array([word for parse in parses for word in parse.words]),
            "head": np.concatenate([parse.heads for parse in parses]),
            "relation": np.array([relation for parse in parses for relation in parse.relations]),
            "head_without_punctuation": np.concatenate([parse.lifted for parse in parses]),
        }
        self.attached = self.items["head_without_punctuation"] >= 0
        """Whether each word is neither punctuation nor the root."""
        self.edges = Sample(cell, self.items["cluster"][self.attached])
        self._long = Sample(cell, np.array([parse.cluster for parse in parses if len(parse.words) in LENGTHS] or [0]))

    def keep(self, values: Sequence[np.ndarray], *name: str) -> np.ndarray:
        self.items[":".join(filter(None, name))] = column = np.concatenate(values)
        return column

    def add_trees(self, trees: Sequence[np.ndarray], condition: str, layer: str = "") -> None:
        self.keep(trees, condition, layer)
        self.edges.add("uuas", right_edges(self.parses, trees), condition=condition, layer=layer)

    def right_heads(self, heads: np.ndarray) -> np.ndarray:
        """Score the predicted head of each attached word: 100 if it is the gold head, or else 0."""
        return 100.0 * (heads == self.items["head"])[self.attached]

    def add_correlation(
        self, metric: str, predicted: Sequence[np.ndarray], gold: Sequence[np.ndarray], **key: str
    ) -> None:
        if len(values := rank_correlations(self.parses, predicted, gold)):
            self._long.add(metric, values, **key)

    def add_chain(self) -> None:
        """Add the baseline that links each word to the next, skipping punctuation."""
        chains = [np.full(len(parse.words), LEFT_OUT) for parse in self.parses]
        for parse, chain in zip(self.parses, chains, strict=True):
            chain[parse.kept] = np.r_[np.flatnonzero(parse.kept), ROOT][1:]
        self.add_trees(chains, "next_word")

    def note_left_out(self, counts: Counts, split: str) -> None:
        """Note how many sentences are left out. `counts` comes from `tree_counts`."""
        if lost := (sentences := counts["offered"]) - len(self.parses):
            self.cell.note(
                f"{lost} of {sentences} {split} sentences are left out: they have one word, no whole tree, or words "
                "that the model cannot be read on."
            )
