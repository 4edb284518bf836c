"""What a model does, item by item, as a function of its `head` rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from probeline.corpus.sentence import Annotation, Sentence
from probeline.errors import ProbelineError
from probeline.experiments.choices import class_numbers, varying_sentence
from probeline.experiments.labels import Concept, clusters, row_labels
from probeline.models.alignment import Pieces
from probeline.models.batching import window_start
from probeline.models.extraction import Extraction
from probeline.models.model import LanguageModel
from probeline.models.passes import Pass, frame
from probeline.models.readout import Removal, score_edits
from probeline.models.selection import NO_TARGET, RowSettings

EDITS_AT_ONCE = 32


def _printable(text: str) -> str:
    return "".join(sign if sign.isprintable() else " " for sign in text)


class Behaviour:
    """`items` holds columns with one entry an item, in corpus order; `info` what there is to report."""

    def __init__(
        self,
        model: LanguageModel,
        sentences: Sequence[Sentence],
        annotation: Annotation,
        rows: RowSettings,
        concept: Concept,
        settings: dict[str, Any],
    ) -> None:
        """`rows` gives the view and the caps, and `settings` the experiment's `target`, `classes` and `group_by`."""
        self.model, self.readout, self.annotation = model, model.readout, annotation
        self._concept, self._settings = concept, settings
        self.info: dict[str, Any] = {}
        self._extraction = Extraction(model, sentences, self._row_settings(rows))
        self.info["counts"] = self._extraction.counts
        columns = self._columns(self._extraction.index)
        kept = ~np.isin(columns["sentence"], annotation.get("left_out", []))
        if not kept.any():
            raise ProbelineError(
                "every scored text is one that the eraser or the model was fitted on, so nothing is left to score. "
                "Give the reported split texts of its own."
            )
        columns = {name: column[kept] for name, column in columns.items()}
        columns["cluster"] = clusters(annotation, columns["sentence"])
        self.items = {name: own for name, own in columns.items() if own.dtype.kind != "U" or (own != "").any()}
        if concept.continuous and "label" in self.items:
            self.items["label"] = self.items["label"].astype(float)

    def __len__(self) -> int:
        return len(self.items["row"])

    def _row_settings(self, rows: RowSettings) -> RowSettings:
        """For a classifier, or to cap pairs: one row a sentence, read at the token that a classifier reads."""
        return replace(rows, rows="sentence", pool="cls" if self.model.kind == "masked" else "last")

    def _columns(self, index: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        raise NotImplementedError

    def _labelled(self, index: dict[str, np.ndarray], targets: np.ndarray, predicts: str) -> dict[str, np.ndarray]:
        """The rows that have a target and, if any has, the concept. `predicts` is whose label makes the group."""
        concept, where = self._concept, (self.annotation, index["sentence"], index["word"])
        labels = row_labels(*where, concept.property, concept.label_of)
        group_by = self._settings["group_by"] or ("" if concept.continuous else concept.property)
        self.info["group_by"] = group_by
        columns = {"row": np.arange(len(labels)), "sentence": index["sentence"], "word": index["word"]}
        columns |= {"label": labels, "group": row_labels(*where, group_by, predicts), "target": targets}
        kept = (targets != NO_TARGET) & ((labels != "") | (labels == "").all())
        if not kept.any():
            raise ProbelineError("no scored row with this property has anything to predict. Choose another property.")
        return {name: own[kept] for name, own in columns.items()}

    def in_words(self, answers: np.ndarray) -> dict[str, np.ndarray]:
        """What it takes to show items to a reader: the text, each item's word, and the names of the `answers`."""
        ids, model = np.unique(np.r_[answers, self.items["target"]]), self.model
        names = [model.classes[one] if model.classes else model.tokenizer.decode([one]) for one in ids.tolist()]
        sentences = self.annotation["words"][: self.items["sentence"][-1] + 1]
        return {
            "sentences": np.array(["\t".join(_printable(word) for word in words) for words in sentences], object),
            "answers/ids": ids,
            "answers/names": np.array([_printable(name).strip() or repr(name) for name in names]),
            "answers/word": self._answered_words(),
        }

    def _answered_words(self) -> np.ndarray:
        return self.items["word"]

    def passes(self, items: np.ndarray) -> list[Pass]:
        return self._extraction.passes(self.items["row"][items].tolist())

    def score(self, x: np.ndarray, items: np.ndarray, edits: Sequence[Removal]) -> list[dict[str, np.ndarray]]:
        """Each item's results for its `head` row `x`, and then after each edit."""
        results: list[dict[str, np.ndarray]] = []
        for start in range(0, max(len(edits), 1), EDITS_AT_ONCE):
            scores = score_edits(self.readout, x, self.items["target"][items], edits[start : start + EDITS_AT_ONCE])
            results += [one._asdict() for one in scores[bool(start) :]]
        return results


class WordPrediction(Behaviour):
    def _row_settings(self, rows: RowSettings) -> RowSettings:
        return replace(rows, rows="piece", pool=None)

    def _answered_words(self) -> np.ndarray:
        return self._extraction.index["word"][self.items["row"] + (self.model.kind == "causal")]

    def _columns(self, index: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        columns = self._labelled(index, index["target"], "next" if self.model.kind == "causal" else "current")
        places = zip(columns["sentence"], columns["word"], strict=True)
        return columns | {"form": np.array([self.annotation["words"][sentence][word] for sentence, word in places])}


class Classification(Behaviour):
    def _answered_words(self) -> np.ndarray:
        return np.full(len(self), -1)

    def _columns(self, index: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        if varying_sentence(self.annotation, self._concept.property) is not None:  # it says nothing of a whole text
            self._concept = self._concept._replace(property="")
        gold = row_labels(self.annotation, index["sentence"], index["word"], self._settings["target"]).tolist()
        numbers = class_numbers(set(gold) - {""}, self.model.classes or [], self._settings["classes"])
        self.info |= {"classes": self.model.classes, "class_of_label": numbers}
        columns = self._labelled(index, np.array([numbers.get(label, NO_TARGET) for label in gold]), "current")
        return columns | {"form": np.array([" ".join(self.annotation["words"][one]) for one in columns["sentence"]])}


class MinimalPairs(Behaviour):
    """The logit of the good piece minus that of the bad one, for pairs that differ in exactly one piece.

    A masked model sees the mask token there, and a causal one the pieces before it.
    """

    def _columns(self, index: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        model, skipped, found = self.model, Counter[str](), []
        self._passes: list[Pass] = []
        rivals = row_labels(self.annotation, index["sentence"], index["word"], "sentence_bad")
        for sentence, rival in zip(index["sentence"].tolist(), rivals.tolist(), strict=True):
            good, bad = self._extraction.pieces[sentence], model.aligner.align(Sentence.from_text(rival))
            differing = [place for place, pair in enumerate(zip(good.ids, bad.ids, strict=False)) if len(set(pair)) > 1]
            if len(good.ids) != len(bad.ids) or len(differing) != 1:
                skipped["the sentences do not differ in exactly one piece"] += 1
            elif model.kind == "causal" and good.owners[differing[0]] == 0:
                skipped["they differ in their first word, for which a causal model has no context"] += 1
            else:
                (piece,) = differing
                self._passes.append(self._pass(good, sentence, piece))
                found.append((sentence, good.owners[piece], good.ids[piece], bad.ids[piece]))
        if not found:
            raise ProbelineError(f"no pair can be scored: {next(iter(skipped))}. Use other pairs, or another model.")
        group_by = self._settings["group_by"] or "paradigm"
        self.info |= {"skipped": dict(skipped), "group_by": group_by}
        sentences, words, targets, others = map(np.array, zip(*found, strict=True))
        columns = {"row": np.arange(len(found)), "sentence": sentences, "word": words}
        columns["form"] = np.array([self.annotation["words"][sentence][word] for sentence, word, *_ in found])
        columns["group"] = row_labels(self.annotation, sentences, words, group_by)
        return columns | {"target": targets, "rival": others}

    def _pass(self, pieces: Pieces, sentence: int, piece: int) -> Pass:
        model, causal = self.model, self.model.kind == "causal"
        start = window_start(piece - causal, len(pieces.ids), model.window, causal)
        position = len(model.aligner.prefix) + piece - causal - start
        one = frame(model, pieces, sentence, start, mask=None if causal else position)
        seen = slice(position + 1 if causal else None)
        return Pass(one.ids[seen], sentence, one.words[seen], [(position, 0, 1.0)])

    def passes(self, items: np.ndarray) -> list[Pass]:
        own = [self._passes[row] for row in self.items["row"][items]]
        return [one._replace(reads=[(one.reads[0][0], row, 1.0)]) for row, one in enumerate(own)]

    def score(self, x: np.ndarray, items: np.ndarray, edits: Sequence[Removal]) -> list[dict[str, np.ndarray]]:
        good, bad = self.items["target"][items], self.items["rival"][items]

        def logit(rows: np.ndarray, tokens: np.ndarray) -> np.ndarray:
            arrays = (torch.as_tensor(array, device=self.model.device) for array in (rows, tokens))
            return self.readout.logit_of(*arrays).cpu().numpy()

        results = []
        for rows in [x, *(x - (amounts if way is None else amounts @ way) for amounts, way in edits)]:
            difference = logit(rows, good) - logit(rows, bad)
            scores = {"predicted": np.where(difference > 0, good, bad), "loss": np.logaddexp(0, -difference)}
            results.append(scores | {"logit_difference": difference})
        return results


BEHAVIOURS = {"word_prediction": WordPrediction, "classification": Classification, "minimal_pairs": MinimalPairs}
