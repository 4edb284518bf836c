"""Minimal pairs as a behaviour: whole sentences, scored by the same questions that the diagnostic asks."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from probeline.behaviours.behaviour import Behaviour
from probeline.behaviours.queries import SAME_PIECES, Unscorable, likelihood
from probeline.corpus.labels import row_labels
from probeline.corpus.sentence import Sentence
from probeline.errors import ProbelineError
from probeline.models.alignment import SPECIAL, Pieces
from probeline.models.passes import Pass
from probeline.models.readout import Removal
from probeline.models.selection import NO_TARGET


class _Term(NamedTuple):
    """One input's part in a pair's score: the log-probabilities of `targets` at `positions`, times `signs`."""

    input: Pass
    positions: list[int]
    targets: list[int]
    signs: list[int]


class MinimalPairsBehaviour(Behaviour):
    """The good sentence's log-likelihood minus the bad one's; for a masked model, their pseudo-log-likelihoods.

    An item's `target` and `rival` are the first pieces in which its sentences differ.
    """

    def _columns(self, index: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        skipped, found = Counter[str](), []
        self._terms: list[list[_Term]] = []
        rivals = row_labels(self.annotation, index["sentence"], index["word"], "sentence_bad")
        for sentence, rival in zip(index["sentence"].tolist(), map(Sentence.from_text, rivals.tolist()), strict=True):
            good, bad = self._extraction.pieces[sentence], self.model.aligner.align(rival)
            counterparts = _counterparts(rival.words, self.annotation["words"][sentence])
            bad = bad._replace(owners=[counterparts[word] for word in bad.owners])
            pairs = list(zip_longest(good.ids, bad.ids, fillvalue=NO_TARGET))
            try:
                if good.ids == bad.ids or not bad.ids:
                    raise Unscorable(SAME_PIECES if bad.ids else "a sentence is empty")
                piece = next(place for place, (ours, theirs) in enumerate(pairs) if ours != theirs)
                self._terms.append(self._terms_for(good, bad, sentence, piece))
            except Unscorable as reason:
                skipped[str(reason)] += 1
            else:
                found.append((sentence, good.owners[min(piece, len(good.ids) - 1)], *pairs[piece]))
        if not found:
            raise ProbelineError(f"no pair can be scored: {next(iter(skipped))}. Use other pairs, or another model.")
        group_by = self._task.group_by or "paradigm"
        self.info |= {"skipped": dict(skipped), "group_by": group_by}
        sentences, words, targets, others = map(np.array, zip(*found, strict=True))
        columns = {"row": np.arange(len(found)), "sentence": sentences, "word": words}
        columns["form"] = np.array([self.annotation["words"][sentence][word] for sentence, word, *_ in found])
        columns["group"] = row_labels(self.annotation, sentences, words, group_by)
        return columns | {"target": targets, "rival": others}

    def _terms_for(self, good: Pieces, bad: Pieces, sentence: int, shared: int) -> list[_Term]:
        """Return the terms of a pair's score.

        A causal model gives the `shared` first pieces the same probability in both sentences, so they cancel.

        An input that both sentences need, as when they differ in their last piece alone, is run once.
        """
        terms: dict[tuple[int, ...], _Term] = {}
        causal = self.model.kind == "causal"
        for sign, pieces in ((1, good), (-1, bad)):
            for query in likelihood(self.model, pieces.ids)[shared if causal else 0 :]:
                ids, special = query.input
                if causal and self._pool == "last" and len(ids) <= self.model.window:
                    ids += (pieces.ids[-1],)  # unread, but the edit must not mistake another piece for the last
                owners = iter(pieces.owners)
                words = [SPECIAL if position in special else next(owners) for position in range(len(ids))]
                term = terms.setdefault((*ids, *words), _Term(Pass(list(ids), sentence, words, []), [], [], []))
                term.positions.append(query.position)
                term.targets.append(query.target)
                term.signs.append(sign)
        return list(terms.values())

    def _terms_of(self, items: np.ndarray) -> list[_Term]:
        return [term for row in self.items["row"][items] for term in self._terms[row]]

    def row_counts(self) -> np.ndarray:
        return np.array([sum(len(term.targets) for term in self._terms[row]) for row in self.items["row"]])

    def passes(self, items: np.ndarray) -> list[Pass]:
        passes, first = [], 0
        for term in self._terms_of(items):
            reads = [(position, row, 1.0) for row, position in enumerate(term.positions, first)]
            passes.append(term.input._replace(reads=reads))
            first += len(reads)
        return passes

    def score(self, x: np.ndarray, items: np.ndarray, edits: Sequence[Removal]) -> list[dict[str, np.ndarray]]:
        targets, signs = np.concatenate([(term.targets, term.signs) for term in self._terms_of(items)], axis=1)
        owners = np.repeat(np.arange(len(items)), self.row_counts()[items])
        results = []
        for scores in self._score_rows(x, targets, edits):
            difference = np.bincount(owners, -signs * scores["loss"])
            predicted = np.where(difference > 0, self.items["target"][items], self.items["rival"][items])
            results.append(
                {"predicted": predicted, "loss": np.logaddexp(0, -difference), "logit_difference": difference}
            )
        return results


def _counterparts(words: Sequence[str], good: Sequence[str]) -> list[int]:
    """For each of the bad sentence's `words`, the word of the `good` one whose labels `at` sees there.

    That is the same word, wherever it has moved, or else the one that it replaces. An added word gets a number
    past the end.
    """
    ours, theirs = ([word.casefold() for word in sentence] for sentence in (words, good))
    changes = SequenceMatcher(None, ours, theirs, False).get_opcodes()
    displaced = {
        theirs[word]: word for kind, *_, start, end in changes if kind != "equal" for word in range(start, end)
    }
    counterparts = []
    for kind, first, last, start, end in changes:
        for step, word in enumerate(ours[first:last]):
            replaced = min(start + step, end - 1) if start < end else len(good)
            counterparts.append(replaced if kind == "equal" else displaced.get(word, replaced))
    return counterparts
