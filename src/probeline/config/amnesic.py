"""The sections within an amnesic experiment."""

from typing import Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from probeline.config.class_names import Property
from probeline.config.section import BadKey, Rounds, Section, Several, Width


class At(Section):
    """The words that an edit is confined to. Give `label` or `span`, or `offset`, or both."""

    label: Property | None = None
    """Words with this label, as in `upos=NOUN`, or with any label of a property, as in `feats.Number`."""
    span: str | None = None
    """A span from the dataset's `marks`; for minimal pairs also `target`, the words that differ."""
    offset: int | None = None
    """Alone: a word of the sentence (0 is the first, -1 the last). Otherwise: the word so far before or after those."""
    name: str | None = Field(default=None, min_length=1)
    """The name in the table's `position` column."""

    @model_validator(mode="after")
    def _one_choice(self) -> Self:
        if (self.label and self.span) or not (self.label or self.span or self.offset is not None):
            raise BadKey("say which words, as in {label: upos=NOUN}, {span: subject} or {span: target, offset: -1}.")
        return self

    @property
    def title(self) -> str:
        words = self.label or self.span
        return self.name or (
            f"word {self.offset}" if not words else f"{words} {self.offset:+}" if self.offset else words
        )


class Restored(Section):
    """The training of the `restored` control and its shuffled twin. The defaults are the amnesic probing paper's."""

    rows: PositiveInt | None = None
    """A cap on the training rows: a seeded subset."""
    epochs: Rounds = 20
    """Passes over those rows."""
    learning_rate: PositiveFloat = 1e-4
    """Adam's."""
    batch_size: Width = 32
    """Rows a step."""
    width: Width = 32
    """That of the label's embedding."""
    erasers: Several[str] | None = None
    """The erasers that get this control; by default all."""
