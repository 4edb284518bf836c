"""An experiment of `kind: training`."""

from typing import Literal

from probeline.kinds.shared.config import Experiment, Scope
from probeline.models.config import Against
from probeline.settings.section import BadKey, Several, require_known

PLAIN, ADVERSARIAL, PLACEBO = "plain", "adversarial", "against_placebo"
"""The conditions: a training against nothing, against the property, and against its placebo."""
HELD_OUT = "held_out"
UNSCORED = [HELD_OUT, "train"]
"""The splits of the rows that describe the training itself."""
"""What the table has as the split of a curve."""
PROBES = ("linear", "mlp")


def condition_of(against: Against | None) -> str:
    return PLAIN if not (against and against.strength) else PLACEBO if against.placebo else ADVERSARIAL


def twins_of(against: Against | None) -> dict[str, Against]:
    """The adversaries of the trainings that stand beside one against a property."""
    if not against or condition_of(against) != ADVERSARIAL:
        return {}
    return {PLAIN: against.model_copy(update={"strength": 0.0}), PLACEBO: against.model_copy(update={"placebo": True})}


class TrainingExperiment(Experiment):
    """What did the [training](training.md) do? Its held-out curve, and what an adversary removed."""

    tables, figures = ("convergence", "recovery", "behaviour"), ("curves", "adversaries", "removal")

    kind: Literal["training"]
    models: Several[str]
    """Names of models whose `train` has `held_out`. One with `against` gets a plain and a placebo twin."""

    def require_fit(self, scope: Scope, *at: str) -> None:
        for place, name in enumerate(self.models):
            require_known("model", name, sorted(scope.models), *at, "models", place)
            if not ((training := scope.models[name].train) and training.steps):
                raise BadKey(f"'{name}' is not trained here. Name a model with `train`.", *at, "models", place)
            if not training.held_out:
                raise BadKey(f"'{name}' records no curve. Add `held_out: 0.1` to its `train`.", *at, "models", place)

    @property
    def named_models(self) -> list[str]:
        return self.models


EXPERIMENT = TrainingExperiment
