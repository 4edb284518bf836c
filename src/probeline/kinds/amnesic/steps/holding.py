"""Test whether an erasure holds on the rows that it edits, where they differ in kind from those it was tested on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from probeline.corpus.labels import clusters, word_labels
from probeline.erasers.by_layer import LEAST_SENTENCES, massive_rows
from probeline.erasers.fresh_probes import cross_fit, erased
from probeline.erasers.strata import Strata
from probeline.kinds.amnesic.steps.conditions import EditedSite
from probeline.models.alignment import SPECIAL
from probeline.models.intervention import Placement
from probeline.models.passes import Condition, Pass, collect
from probeline.probes.labelled import is_continuous
from probeline.probes.linear import LinearProbe
from probeline.probes.ridge import RidgeProbe
from probeline.seeds import generator
from probeline.sites import HEAD
from probeline.store.rows import Rows

MOST_ROWS = 6000


class Holding:
    """Fits fresh probes on the edited rows of the scored text.

    If that text lacks the property, a probe that was fitted on the `training` rows gives the labels.
    """

    def __init__(
        self, passes: Sequence[Pass], training: Rows, masked: bool, seed: int, batch_tokens: int | None = None
    ) -> None:
        self._passes = [passes[number] for number in generator(seed, "holding").permutation(len(passes))]
        self._training, self._masked, self._seed, self._batch_tokens = training, masked, seed, batch_tokens
        self._concept, self._pooled = training.concept, training.dump.info.get("rows") == "sentence"
        self._probes: dict[str, Any] = {}

    def at(self, site: EditedSite, layer: str) -> dict[str, np.ndarray]:
        """Return the results of `cross_fit` at a site, with each row's `label` and `cluster`.

        The result is empty if the test cannot be made.
        """
        placement, edits = site.placement, site.eraser.edits
        passes, sentences, words = self._edited(placement, layer)
        if not passes:
            return {}
        lower = site.eraser.layers[: site.eraser.layers.index(layer)]
        below = placement.of({other: edits[other].apply for other in lower})
        conditions = [Condition({}, [layer]), *[Condition(below, [layer])] * bool(below)]
        found = collect(placement.model, passes, conditions, self._batch_tokens)
        before, after = found[0][layer], np.asarray(erased(edits[layer], found[-1][layer]))
        known, given = np.linalg.norm(before, axis=1) <= edits[layer].limit, self._concept.given
        if self._has(placement, self._concept.property):
            labels = self._labels(placement, self._concept.property, sentences, words)
            known &= labels != ""
            labels = np.where(known, labels, "0").astype(self._training.labels.dtype.kind)
        else:
            labels = self._probe(layer).predict(before)
        known &= ~np.isin(labels, np.array(site.eraser.record.info["rare_classes"], labels.dtype.kind))
        units = clusters(placement.annotation, sentences[known])
        if len(np.unique(units)) < LEAST_SENTENCES or (given and not self._has(placement, given)):
            return {}
        views = {"before": before[known], "after": after[known]}
        if given:
            strata = self._labels(placement, given, sentences, words)[known]
            views = {name: np.asarray(Strata.of(x, strata).level(x, strata)) for name, x in views.items()}
        results, converged = cross_fit(views, labels[known], units, self._seed, str(placement.model.device))
        return results | {"label": labels[known], "cluster": units} if converged else {}

    def _edited(self, placement: Placement, layer: str) -> tuple[list[Pass], np.ndarray, np.ndarray]:
        """Return a sample of the passes, set to read the edited rows, and each row's sentence and labelled word."""
        passes, places = [], list[tuple[int, int]]()
        for model_pass in self._passes:
            positions = placement.positions(model_pass, layer)
            if self._masked:
                positions = sorted({*positions} & {position for position, *_ in model_pass.reads})
            if self._pooled and placement.pool == "mean" and not (layer == HEAD and placement.model.classes):
                positions = [position for position in positions if model_pass.words[position] != SPECIAL]
            if not positions:
                continue
            if self._pooled:
                reads = [(position, len(places), 1 / len(positions)) for position in positions]
                places.append((model_pass.sentence, 0))
            else:
                reads = [(position, row, 1.0) for row, position in enumerate(positions, len(places))]
                words = [*model_pass.words[self._concept.label_of == "next" :], SPECIAL]
                places += [(model_pass.sentence, words[position]) for position in positions]
            passes.append(model_pass._replace(reads=reads))
            if len(places) >= MOST_ROWS:
                break
        sentences, words_of_rows = np.array(places, int).reshape(-1, 2).T
        return passes, sentences, words_of_rows

    @staticmethod
    def _labels(placement: Placement, property: str, sentences: np.ndarray, words: np.ndarray) -> np.ndarray:
        known = {
            sentence: dict(enumerate(word_labels(placement.annotation, sentence, property)))
            for sentence in {*sentences.tolist()}
        }
        return np.array([known[sentence].get(word) or "" for sentence, word in zip(sentences, words, strict=True)])

    @staticmethod
    def _has(placement: Placement, property: str) -> bool:
        annotation = placement.annotation
        return any(any(word_labels(annotation, sentence, property)) for sentence in range(len(annotation["words"])))

    def _probe(self, layer: str) -> Any:
        if layer not in self._probes:
            rows, x = self._training, self._training.stream(layer)
            probe = RidgeProbe() if is_continuous(rows.labels) else LinearProbe()
            x = massive_rows(rows, layer, x).muted(x)
            self._probes[layer] = probe.fit(x, rows.labels, groups=rows.clusters)
        return self._probes[layer]
