"""Classification as a behaviour: one item for each text."""

from dataclasses import replace

import numpy as np

from probeline.behaviours.behaviour import Behaviour
from probeline.corpus.choices import class_numbers, varying_sentence
from probeline.corpus.labels import row_labels
from probeline.models.selection import NO_TARGET


class ClassificationBehaviour(Behaviour):
    def _answered_words(self) -> np.ndarray:
        return np.full(len(self), -1)

    def _name_of(self, answer: int) -> str:
        return self.info["classes"][answer]

    def _classes(self, labels: set[str]) -> tuple[list[str], dict[str, int]]:
        """What the model can say, and which of those each label is."""
        classes = self.model.classes or []
        return classes, class_numbers(labels, classes, self._task.classes)

    def _columns(self, index: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        if varying_sentence(self.annotation, self._concept.property) is not None:  # it cannot label a whole text
            self._concept = replace(self._concept, property="")
        gold = row_labels(self.annotation, index["sentence"], index["word"], str(self._task.target)).tolist()
        classes, numbers = self._classes(set(gold) - {""})
        self.info |= {"classes": classes, "class_of_label": numbers}
        columns = self._labelled(index, np.array([numbers.get(label, NO_TARGET) for label in gold]), "current", False)
        return columns | {
            "form": np.array([" ".join(self.annotation["words"][sentence]) for sentence in columns["sentence"]])
        }
