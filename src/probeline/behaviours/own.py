"""A user's behaviour: it says which predictions to look at, and how to score them."""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import torch

from probeline.behaviours.behaviour import Behaviour
from probeline.corpus.annotation import Annotation
from probeline.corpus.checks import require_present
from probeline.corpus.choices import varying_sentence
from probeline.corpus.labels import row_labels, word_labels
from probeline.errors import ProbelineError
from probeline.models.passes import Pass
from probeline.models.readout import Removal
from probeline.models.row_settings import RowSettings

ROWS_AT_ONCE = 256  # the rows whose log-probabilities over the whole vocabulary are held at once


class _SentenceLabels(dict[str, list[str | None]]):
    """A sentence's labels, by any name that a config could give. A name that no sentence has is refused."""

    def __init__(self, annotation: Annotation, sentence: int, known: set[str]) -> None:
        """`known` collects the names that have been looked for, since each search reads the whole split."""
        super().__init__(deepcopy(annotation["labels"][sentence]))
        self._annotation, self._sentence, self._known = annotation, sentence, known

    def __missing__(self, property: str) -> list[str | None]:
        if property not in self._known:
            require_present(self._annotation, property, "scored")
            self._known.add(property)
        return list(word_labels(self._annotation, self._sentence, property))


class AdaptedBehaviour(Behaviour):
    """The user's object has `items(words, labels, tokenizer)` and `score(log_probabilities, answer, *details)`.

    Answers are texts. Each gets a number when it is first met, which is what the stored arrays hold.
    """

    def _row_settings(self, rows: RowSettings) -> RowSettings:
        return super()._row_settings(rows) if self.model.classes else replace(rows, rows="piece", pool=None)

    def _columns(self, index: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        self._scorer, self._answers = self._task.behaviour.build(), dict[str, int]()
        if self.model.classes and varying_sentence(self.annotation, self._concept.property) is not None:
            self._concept = replace(self._concept, property="")  # a word's label says nothing about a whole text
        rows, skipped = self._predicting_rows(index), 0
        self._asked: list[tuple[Any, ...]] = []
        self._known: set[str] = set()
        places = []
        for sentence in range(len(self._extraction.pieces)):
            for word, *question in self._items_of(sentence):
                if (row := rows.get((sentence, word))) is None:
                    skipped += 1
                else:
                    places.append((row, sentence, word or 0))
                    self._asked.append(tuple(question))
        if not places:
            raise ProbelineError("the behaviour's `items` yields nothing that can be scored on this text. Correct it.")
        self._dump_rows, sentences, words = np.array(places).T
        concept = self._concept
        group_by = self._task.group_by or ("" if concept.continuous else concept.property)
        self.info |= {"group_by": group_by, "unpredicted": skipped}
        return {
            "row": np.arange(len(places)),
            "sentence": sentences,
            "word": words,
            "label": row_labels(self.annotation, index["sentence"], index["word"], concept.property, concept.label_of)[
                self._dump_rows
            ],
            "group": row_labels(self.annotation, sentences, words, group_by),
            "answer": np.array([str(answer) for answer, *_ in self._asked]),
            "target": np.array([self._number_of(answer) for answer, *_ in self._asked]),
        }

    def _predicting_rows(self, index: dict[str, np.ndarray]) -> dict[tuple[int, int | None], int]:
        """Map each sentence and word to the row at which the word's first piece is predicted.

        A classifier has no word.
        """
        if self.model.classes:
            return {(sentence, None): row for row, sentence in enumerate(index["sentence"].tolist())}
        ahead, rows = self.model.kind == "causal", dict[tuple[int, int | None], int]()
        for number, row in enumerate(self._extraction.rows):
            pieces, predicted = self._extraction.pieces[row.sentence], row.pieces[0] + ahead
            if predicted < len(pieces.ids) and pieces.of_word[word := pieces.owners[predicted]][:1] == [predicted]:
                rows[row.sentence, word] = number
        return rows

    def _items_of(self, sentence: int) -> Iterator[tuple[Any, ...]]:
        words, labels = self.annotation["words"][sentence], _SentenceLabels(self.annotation, sentence, self._known)
        allowed = [None] if self.model.classes else range(len(words))
        for item in self._scorer.items(list(words), labels, self.model.tokenizer) or ():
            if not (isinstance(item, tuple) and len(item) > 1 and item[0] in allowed):
                first = "None" if self.model.classes else f"a word's place, from 0 to {len(words) - 1} here,"
                raise ProbelineError(f"the behaviour's `items` gives {item!r:.60}. Yield {first} and the right answer.")
            yield item

    def _number_of(self, answer: object) -> int:
        return self._answers.setdefault(str(answer), len(self._answers))

    def _name_of(self, answer: int) -> str:
        return [*self._answers][answer]

    def _answered_words(self) -> np.ndarray:
        return np.full(len(self), -1) if self.model.classes else self.items["word"]

    def passes(self, items: np.ndarray) -> list[Pass]:
        return self._extraction.passes(self._dump_rows[self.items["row"][items]].tolist())

    def score(self, x: np.ndarray, items: np.ndarray, edits: Sequence[Removal]) -> list[dict[str, np.ndarray]]:
        questions = [self._asked[row] for row in self.items["row"][items]]
        edited = (x - (amounts if directions is None else amounts @ directions) for amounts, directions in edits)
        return [self._scores(rows, questions) for rows in chain([x], edited)]

    @torch.inference_mode()
    def _scores(self, x: np.ndarray, questions: Sequence[tuple[Any, ...]]) -> dict[str, np.ndarray]:
        blocks = torch.as_tensor(x, device=self.readout.weight.device).split(ROWS_AT_ONCE)
        rows = chain.from_iterable(self.readout.logits(block).log_softmax(-1).cpu().numpy() for block in blocks)
        losses, answers = [], []
        for log_probabilities, question in zip(rows, questions, strict=True):
            result = self._scorer.score(log_probabilities, *question)
            if not (
                isinstance(result, tuple)
                and len(result) == 2
                and isinstance(result[0], Real)
                and math.isfinite(result[0])
            ):
                raise ProbelineError(
                    f"the behaviour's `score` gives {result!r:.60}. Return a finite loss, and the model's answer."
                )
            losses.append(float(result[0]))
            answers.append(self._number_of(result[1]))
        return {"predicted": np.array(answers), "loss": np.array(losses)}
