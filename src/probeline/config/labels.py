"""A dataset's `labels:` section."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from probeline.config.class_names import ClassName
from probeline.config.section import BadKey, Section, Several
from probeline.config.shares import SPLITS, Split


def _splits(value: Any) -> Any:
    if isinstance(value, bool) or value in ("yes", "no"):
        return list(SPLITS) if value in (True, "yes") else []
    return value if isinstance(value, list) else [value]


class LabelEdit(Section):
    """Changes to one property, in this order. A row that loses its label stays in the text, and no dump reruns."""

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
