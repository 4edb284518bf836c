"""Join a dump with a property's labels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from probeline.errors import ProbelineError
from probeline.store.dump import Dump
from probeline.store.records import read_json


@dataclass(frozen=True)
class Rows:
    """The rows of a dump that carry a property."""

    dump: Dump
    numbers: np.ndarray
    """Their places in the dump."""
    labels: np.ndarray
    forms: list[str]
    """The rows' own words, as written, even where the label is the next one's: baselines must not see ahead."""

    @classmethod
    def join(cls, dump: Dump, annotation: dict[str, Any], property: str, label_of: str = "current") -> "Rows":
        """`annotation` is the content of a split's labels file."""
        if dump.info["text"] != annotation["text"]:
            raise ProbelineError(f"{dump.folder} was made from other text than its labels. Delete it and run again.")
        numbers, labels, forms = [], [], []
        for number, (sentence, word) in enumerate(zip(dump.sentence.tolist(), dump.word.tolist(), strict=True)):
            labelled = word
            if label_of == "next":
                if number + 1 == len(dump.word) or dump.sentence[number + 1] != sentence:
                    continue
                labelled = int(dump.word[number + 1])
            own = annotation["labels"][sentence].get(property)
            if own and own[labelled] is not None:
                numbers.append(number)
                labels.append(own[labelled])
                forms.append(annotation["words"][sentence][word])
        if not numbers:
            raise ProbelineError(
                f"no {annotation['split']} row has this property. Raise `max_tokens` or `max_masked_rows`."
            )
        return cls(dump, np.array(numbers), np.array(labels), forms)

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, keep: np.ndarray) -> "Rows":
        forms = [form for form, kept in zip(self.forms, keep, strict=True) if kept]
        return Rows(self.dump, self.numbers[keep], self.labels[keep], forms)

    def read(self, layer: str) -> np.ndarray:
        return self.dump.read(layer, self.numbers)

    @property
    def sentences(self) -> np.ndarray:
        return self.dump.sentence[self.numbers]

    @property
    def types(self) -> list[str]:
        """Word types as the model can tell them apart: an uncased one could not learn "The" against "the"."""
        return [form.lower() for form in self.forms] if self.dump.info["lowercases"] else self.forms

    def classes(self) -> np.ndarray:
        """The sorted labels, as training rows must have them: two or more."""
        classes = np.unique(self.labels)
        if len(classes) < 2:
            raise ProbelineError(
                f"all {len(self)} training rows have the label '{classes[0]}', so there is nothing to predict. "
                "Give more training rows (see `max_tokens` and `max_masked_rows`), or choose another property."
            )
        return classes

    def identity(self, group: str) -> dict[str, np.ndarray]:
        """Arrays that say which rows these are, for storing under `group`."""
        return {
            f"{group}/row": self.numbers,
            f"{group}/sentence": self.sentences,
            f"{group}/word": self.dump.word[self.numbers],
            f"{group}/form": np.array(self.forms),
            f"{group}/label": self.labels,
        }


def open_rows(dumps: dict[str, Path], labels: dict[str, Path], property: str, label_of: str) -> dict[str, Rows]:
    """The rows of each split, from its stored dump and labels."""
    return {
        split: Rows.join(Dump(folder), read_json(labels[split], "labels"), property, label_of)
        for split, folder in dumps.items()
    }
