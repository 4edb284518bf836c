"""A dataset's `labels:` section."""

from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from probeline.corpus.class_names import ClassName
from probeline.corpus.shares import SPLITS, Split
from probeline.settings.section import BadKey, Label, Section, Several


def _splits(value: Any) -> Any:
    if isinstance(value, bool) or value in ("yes", "no"):
        return list(SPLITS) if value in (True, "yes") else []
    return value if isinstance(value, list) else [value]


class LabelEdit(Section):
    """Changes to one property, in this order. A row that loses its label stays in the text, and no dump reruns."""

    of: Label | None = None
    """With `ranges`: the `continuous` property from which this new one is cut."""
    ranges: dict[ClassName, Annotated[list[float], Field(min_length=2, max_length=2)]] = Field(default={})
    """Each class's lowest and highest number, as in `{low: [1, 2], high: [4, 5]}`. Other numbers get no label."""
    map: dict[ClassName, Annotated[ClassName, Field(min_length=1)]] = Field(default={})
    """New names for labels, as in `{PROPN: NOUN}`. The others stay."""
    keep: Several[ClassName] | None = None
    """The only labels to use."""
    drop: Several[ClassName] | None = None
    """Labels not to use."""
    balance: Annotated[list[Split], BeforeValidator(_splits, json_schema_input_type=list[Split] | bool)] = Field(
        default=[]
    )
    """The splits (or `true` for all) in which each class is cut to the size of the rarest, by the study's seed."""

    @model_validator(mode="after")
    def _one_filter(self) -> Self:
        if self.keep and self.drop:
            raise BadKey("`keep` drops all other labels already. Remove one of the two.", "drop")
        return self

    @model_validator(mode="after")
    def _ranges_are_apart(self) -> Self:
        if bool(self.of) != bool(self.ranges):
            raise BadKey("`of` and `ranges` go together. Give both, or neither.", "of" if self.of else "ranges")
        for name, (low, high) in self.ranges.items():
            if not low <= high:
                raise BadKey("this range is empty. Give its lowest number first.", "ranges", name)
        for lower, upper in pairwise(sorted(self.ranges, key=self.ranges.__getitem__)):
            if self.ranges[upper][0] <= self.ranges[lower][1]:
                message = f"this range shares a number with '{lower}', since each includes its ends. Move one end."
                raise BadKey(message, "ranges", upper)
        return self
