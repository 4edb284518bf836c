"""A property as an experiment reads it, and the words that it can be confined to."""

from dataclasses import dataclass
from typing import Self

from pydantic import Field, model_validator

from probeline.corpus.class_names import Property
from probeline.corpus.sentence import column_named
from probeline.settings.section import BadKey, Section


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
    def marker(self) -> str | None:
        """The property that marks the words, unless they are chosen by their place alone."""
        return self.label or (self.span and f"span.{self.span}")

    @property
    def title(self) -> str:
        if self.name:
            return self.name
        if not (words := self.label or self.span):
            return f"word {self.offset}"
        return f"{words} {self.offset:+}" if self.offset else words


@dataclass(frozen=True)
class Concept:
    """A property, as an experiment reads it. Fits store it, so its fields are part of their format."""

    property: str
    """Empty for a stored direction that is tested against no property."""
    label_of: str = "current"
    continuous: bool = False
    given: str | None = None
    rows: str = ""
    """`span`, `pair` or `sentence`, where the rows are not the dump's own."""
    at: At | None = None
    """The words that the rows are confined to."""

    def columns(self) -> tuple[str, ...]:
        """The properties that say which rows there are, and what their labels and strata are."""
        return tuple(filter(None, (self.property, self.given, self.at.marker if self.at else None)))


@dataclass(frozen=True)
class OtherProperties:
    """How a dataset's other columns are read, to find those that go with a concept."""

    continuous: tuple[str, ...] = ()
    ignored: tuple[str | None, ...] = ()
    """The columns that are not properties."""
    by_sentence: bool = False

    def is_quantity(self, name: str) -> bool:
        return bool(column_named(name, self.continuous))
