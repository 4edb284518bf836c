"""The behaviours that a study can name, and all that says how one is scored."""

from typing import Annotated

from pydantic import Field, JsonValue, PlainSerializer

from probeline.behaviours.settings import BehaviourMethod
from probeline.settings.method import Own
from probeline.settings.registry import choice, methods_in
from probeline.settings.section import Section

BEHAVIOURS = methods_in("probeline.behaviours")


def _as_written(behaviour: BehaviourMethod) -> JsonValue:
    """Write a behaviour as stored tables have it, where a built-in behaviour is its bare name."""
    return behaviour.model_dump(mode="json") if isinstance(behaviour, Own) else behaviour.method


BehaviourChoice = Annotated[BehaviourMethod, PlainSerializer(_as_written), choice("behaviour", BEHAVIOURS)]


class ScoredTask(Section):
    """A behaviour, with the keys of an amnesic experiment that say what its right answers and groups are."""

    behaviour: BehaviourChoice
    target: str | None = None
    classes: dict[str, str] = Field(default={})
    group_by: str | None = None
