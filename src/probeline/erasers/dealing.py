"""Meaningless properties that resemble a real one in all that is incidental to it (docs/amnesic.md#placebos)."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from itertools import groupby

import numpy as np
import pandas as pd
from scipy import sparse

from probeline.corpus.association import as_codes, explained, joined
from probeline.corpus.choices import varying_sentence
from probeline.corpus.labels import word_labels
from probeline.probes.labelled import is_continuous
from probeline.seeds import generator
from probeline.store.rows import Rows

SIMILAR = 8  # the number of word types of neighbouring frequency that exchange their labels
HARMLESS = 0.1  # the share of the property's entropy that a deal may always explain
ATTEMPTS = 15
LEAST_PAIRS = 30

Deal = Callable[[np.random.Generator], np.ndarray]


class Dealer:
    """Gives the `rows` other labels, with the same classes in about the same shares, within any `given` strata."""

    def __init__(self, rows: Rows, seed: int) -> None:
        self._rows, self._seed, self._continuous = rows, seed, is_continuous(rows.labels)
        self._codes = as_codes(rows.labels)
        self._values = rows.labels if self._continuous else self._codes.astype(np.int32)
        self._strata = np.zeros(len(rows), int) if rows.given is None else pd.factorize(rows.given)[0]
        self._members = [np.flatnonzero(self._strata == stratum) for stratum in range(self._strata.max() + 1)]
        self._sentences, self._words = rows.labelled_words()
        places = zip(self._sentences.tolist(), self._words.tolist(), strict=True)
        self._types = pd.factorize(np.array([self._type_of(*place) for place in places], object))[0]
        self._whole = varying_sentence(rows.annotation, rows.concept.property) is None
        self.by_spans = self._whole or self._neighbours_agree_more_than_types()
        """Whether labels go to sentences or spans, and not to word types."""
        self.deal = cache(self._deal)

    def _deal(self, number: int) -> np.ndarray:
        """The labels of one placebo. They are the same for every layer and eraser."""
        if self.by_spans:
            return self._unlike_the_property(self._among_spans, self._tolerated, "placebo", number)
        return self._unlike_the_property(self._among_types, self._tolerated, "placebo", number)

    def read_off(self, features: np.ndarray, number: int) -> np.ndarray:
        """Cut labels from a random direction of the rows' own `features`, which a probe is sure to read."""

        def deal(draws: np.random.Generator) -> np.ndarray:
            return self._cut(lambda: features @ draws.standard_normal(features.shape[1]))

        return self._unlike_the_property(deal, HARMLESS, "read-out", number)

    def _unlike_the_property(self, deal: Deal, tolerated: float, *purpose: object) -> np.ndarray:
        """Repeat a deal that resembles the property. Chance often recreates a property that few units carry."""
        draws, tried = generator(self._seed, *purpose), []
        for _ in range(ATTEMPTS):
            tried.append((self._likeness(labels := deal(draws)), labels))
            if tried[-1][0] <= tolerated:
                break
        return min(tried, key=lambda attempt: attempt[0])[1]

    def _likeness(self, labels: np.ndarray) -> float:
        return explained(self._codes, as_codes(labels), self._strata) if np.ptp(labels) else np.inf

    @cached_property
    def _tolerated(self) -> float:
        """Return how much a deal may resemble the property.

        A few frequent words tie any deal to a property of many classes, so the usual likeness is always allowed.
        """
        deal, draws = self._among_spans if self.by_spans else self._among_types, generator(self._seed, "usual deal")
        return max(HARMLESS, float(np.median([self._likeness(deal(draws)) for _ in range(ATTEMPTS)])))

    def _type_of(self, sentence: int, word: int) -> str:
        form = self._rows.annotation["words"][sentence][word]
        return form.lower() if self._rows.dump.info["lowercases"] else form

    def _neighbours_agree_more_than_types(self) -> bool:
        def disagreement(a: np.ndarray, b: np.ndarray) -> float:
            gaps = self._values[a] - self._values[b]
            return float(np.mean(gaps**2 if self._continuous else gaps != 0)) if len(a) >= LEAST_PAIRS else np.inf

        before = np.flatnonzero((np.diff(self._sentences) == 0) & (np.diff(self._words) == 1))
        order = np.argsort(self._types, kind="stable")
        again = np.flatnonzero((np.diff(self._types[order]) == 0) & (np.diff(self._sentences[order]) != 0))
        return disagreement(before, before + 1) < disagreement(order[again], order[again + 1])

    @cached_property
    def _profiles(self) -> tuple[np.ndarray, pd.DataFrame]:
        """Return each row's word type within its stratum, and each such type's stratum, count and usual label."""
        units = pd.factorize(joined(self._types, self._strata))[0]
        frame = pd.DataFrame({"unit": units, "stratum": self._strata, "value": self._values})
        profiles = frame.groupby("unit").agg(stratum=("stratum", "first"), size=("value", "size"))
        if self._continuous:
            return units, profiles.assign(usual=frame.groupby("unit").value.mean())
        commonest = frame.value_counts(["unit", "value"]).reset_index().drop_duplicates("unit")
        return units, profiles.assign(usual=commonest.set_index("unit").value)

    def _among_types(self, draws: np.random.Generator) -> np.ndarray:
        """Let types of similar frequency exchange their usual labels.

        As many rows as before depart from the usual label.
        """
        units, profiles = self._profiles
        usual, dealt = profiles["usual"].to_numpy(), profiles["usual"].to_numpy().copy()
        for types in profiles.groupby("stratum").indices.values():
            ranked = types[np.lexsort((draws.random(len(types)), -profiles["size"].to_numpy()[types]))]
            band = np.minimum(np.arange(len(types)) // SIMILAR, max(len(types) // SIMILAR - 1, 0))
            dealt[ranked] = usual[ranked[np.lexsort((draws.random(len(types)), band))]]
        labels = dealt[units]
        for rows in self._members:
            source = draws.permutation(rows)
            real, expected = self._values[source], usual[units[source]]
            # A row that departs takes its source row's label, unless that is its own usual label.
            departed = np.where(real == labels[rows], expected, real)
            departed = labels[rows] + real - expected if self._continuous else departed
            labels[rows] = np.where(real == expected, labels[rows], departed)
        return labels

    @cached_property
    def _bags(self) -> tuple[np.ndarray, sparse.csr_array]:
        """Each row's span, and the share of each word type in each span.

        A span is a run of words with one label. It is a whole `split_by` group if no group has two labels.
        """
        rows, spans, cells = self._rows, {}, []
        by_group = self._whole and pd.Series(self._values).groupby(rows.clusters).nunique().max() == 1
        cluster_of = dict(zip(self._sentences.tolist(), rows.clusters.tolist(), strict=True))
        numbers: dict[object, int] = defaultdict(lambda: len(numbers))
        vocabulary: dict[str, int] = defaultdict(lambda: len(vocabulary))
        for sentence, cluster in cluster_of.items():
            labels = word_labels(rows.annotation, sentence, rows.concept.property)
            for run, (_, words) in enumerate(groupby(range(len(labels)), labels.__getitem__)):
                span = numbers[cluster if by_group else (sentence, run)]
                for word in words:
                    spans[sentence, word] = span
                    cells.append((span, vocabulary[self._type_of(sentence, word)]))
        counts = sparse.csr_array((np.ones(len(cells)), tuple(np.array(cells).T)))
        of_rows = [spans[place] for place in zip(self._sentences.tolist(), self._words.tolist(), strict=True)]
        return np.array(of_rows), sparse.diags_array(1 / counts.sum(axis=1)) @ counts

    def _among_spans(self, draws: np.random.Generator) -> np.ndarray:
        """Each word type gets a random score, and each span the mean of its words' scores."""
        spans, bags = self._bags
        return self._cut(lambda: (bags @ draws.standard_normal(bags.shape[1]))[spans])

    def _cut(self, score: Callable[[], np.ndarray]) -> np.ndarray:
        """Turn scores into labels that follow the property's quantiles, or its classes' shares.

        Each class takes the top of a score of its own. Cuts through one score would span a single direction.
        """
        labels, left = self._values.copy(), list(self._members)
        if self._continuous:
            scores = score()
            for rows in left:
                labels[rows] = np.sort(labels[rows])[np.searchsorted(np.sort(scores[rows]), scores[rows])]
            return labels
        *rarer, commonest = np.argsort(np.bincount(self._values), kind="stable")
        labels[:] = commonest
        for label in rarer:
            scores = score()
            for stratum, rows in enumerate(left):
                if count := min(int((self._values[self._members[stratum]] == label).sum()), len(rows)):
                    taken = scores[rows] >= np.sort(scores[rows])[-count]
                    labels[rows[taken]], left[stratum] = label, rows[~taken]
        return labels
