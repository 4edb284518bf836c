"""What all sections of a config share: no unknown keys, and forgiving lists."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from probeline import limits
from probeline.errors import suggest

T = TypeVar("T")


class WrittenNumber(float):
    """A number of the config that remembers its text, since the label 1.10 is not the label 1.1."""

    text: str


def _as_written(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value.text if isinstance(value, WrittenNumber) else value


Label = Annotated[str, Field(coerce_numbers_to_str=True), BeforeValidator(_as_written)]
Width = Annotated[int, Field(gt=0, le=limits.WIDTH)]
Rounds = Annotated[int, Field(gt=0, le=limits.ROUNDS)]


class BadKey(ValueError):
    """A fault at `keys`, counted from the section whose validator raises it."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys = keys


def require_known(what: str, given: object, allowed: Iterable[str], *keys: str | int) -> None:
    names = list(allowed)
    if given not in names:
        raise BadKey(f"unknown {what} '{given}'. {suggest(given, names)}", *keys)


def _as_list(value: Any) -> Any:
    values = value if isinstance(value, list | tuple) else [value]
    if len(values) > limits.LIST:
        raise BadKey(f"this list has {len(values):,} entries, and the limit is {limits.LIST:,}. Shorten it.")
    return values


def _distinct(values: list[T]) -> list[T]:
    return [value for place, value in enumerate(values) if value not in values[:place]]


# A list that is not empty; a single value stands for a list of one, and repeats are dropped.
Several = Annotated[list[T], Field(min_length=1), BeforeValidator(_as_list), AfterValidator(_distinct)]
AnyNumberOf = Annotated[list[T], BeforeValidator(_as_list), AfterValidator(_distinct)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for key in data:
                require_known("key", key, cls.model_fields, key)
        return data


def not_there(cause: str, *keys: str | int) -> BadKey:
    return BadKey(f"{cause}. Correct the path. Relative paths start from {Path.cwd()}.", *keys)
