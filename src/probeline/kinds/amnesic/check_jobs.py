"""The jobs that check an amnesic experiment."""

from pathlib import Path

from probeline.behaviours.registry import BehaviourChoice, ScoredTask
from probeline.corpus.concept import At
from probeline.erasers.registry import EraserChoice
from probeline.jobs.job import Check, Input
from probeline.kinds.shared.check_jobs import ModelCheck
from probeline.settings.section import Section
from probeline.sites import Layer

_CHECKS = "probeline.kinds.amnesic.checks"


class AmnesicModelCheck(ModelCheck):
    step = f"{_CHECKS}:check_network"

    behaviour: BehaviourChoice
    probed_layers: list[Layer]

    @property
    def code(self) -> list[str]:
        """The check asks the behaviour's settings what they need of a model, and does not run its numerics."""
        return [name for name in super().code if name != self.behaviour.implementation]


class ClassNeeds(Section):
    """The settings that decide whether the classes have enough training rows."""

    max_tokens: int | None = None
    max_masked_rows: int | None = None
    toward: list[str] = []
    balanced: bool = False


class PropertyCheck(Check):
    step = f"{_CHECKS}:check_erased_property"

    labels: Input[dict[str, Path]]
    seen: Input[list[Path]]
    property: str
    quantities: list[str]
    by_sentence: bool
    given: str | None
    classes: ClassNeeds
    score_seen: bool


class UnseenTextCheck(Check):
    step = f"{_CHECKS}:check_unseen_text"

    labels: Input[Path]
    seen: Input[list[Path]]
    score_seen: bool


class FittedWordsCheck(Check):
    step = f"{_CHECKS}:check_fitted_words"

    labels: Input[Path]
    at: list[At]


class ScoredLabelsCheck(Check):
    step = f"{_CHECKS}:check_scored_labels"

    manifest: Input[Path]
    labels: Input[Path]
    task: ScoredTask
    at: list[At]
    probed_properties: list[str]


class EraserCodeCheck(Check):
    step = f"{_CHECKS}:check_eraser"

    method: EraserChoice


class BehaviourCodeCheck(Check):
    step = f"{_CHECKS}:check_behaviour"

    method: BehaviourChoice


class DirectionCheck(Check):
    step = f"{_CHECKS}:check_direction"

    manifest: Input[Path]
    method: EraserChoice
    layers: list[Layer]
