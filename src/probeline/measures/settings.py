"""What the settings of all measures have in common."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from probeline.corpus.tasks import CLASSES, TITLES
from probeline.probes.settings import ProbeMethod
from probeline.settings.method import Arguments, Method, Own
from probeline.settings.registry import methods_in
from probeline.settings.section import BadKey
from probeline.sites import Layer, Layers


class ProbeMeasure(Method):
    tasks: ClassVar[tuple[str, ...]] = (CLASSES,)
    scores_training_rows: ClassVar[bool] = False
    """If so, it is not given the texts on which any of the experiment's models was fine-tuned."""

    @model_validator(mode="after")
    def _named_rightly(self) -> Self:
        is_users = isinstance(self, Own)
        if self.label in methods_in("probeline.measures") if is_users else self.name:
            message = "only your own measures take a `name`, and it must differ from those of ours."
            raise BadKey(f"{message} {'Give this one another' if is_users else 'Remove it'}.", "name")
        return self

    def obstacle(self, probe: ProbeMethod, task: str) -> str | None:
        """Why it cannot be taken of this probe on this task."""
        if task in self.tasks:
            return None
        return f"it is for {' or '.join(TITLES[fitting] for fitting in self.tasks)}, not for {TITLES[task]}"


def _best_or_layers(value: Any) -> Any:
    if value in ("best", ["best"]):
        return None
    if isinstance(value, list) and "best" in value:
        raise BadKey("`best` stands alone. Remove it, or the other layers.")
    return value


SomeLayers = Annotated[Layers | None, BeforeValidator(_best_or_layers, json_schema_input_type=Any)]


class OfProbe(ProbeMeasure):
    """One that takes a job of its own, after the probe's."""

    refits: ClassVar[bool] = True
    needs_probabilities: ClassVar[bool] = False
    takes_pieces: ClassVar[bool] = False

    layers: SomeLayers = Field(default=list[Layer](["all"]))
    """`all` of the experiment's layers, some of them, or `best`: the one on which the probe does best on dev."""

    def arguments_for(self, probe: ProbeMethod, view: str, dataset: str) -> Arguments:
        """The keyword arguments of its function, when it is taken of this probe on this view of this dataset."""
        return self.arguments if isinstance(self, Own) else self.model_dump(exclude={"method", "name", "layers"})

    @property
    def extra_layers(self) -> list[int]:
        """Return the layers that the measure reads in addition to the experiment's layers."""
        return []

    def obstacle(self, probe: ProbeMethod, task: str) -> str | None:
        if cause := super().obstacle(probe, task):
            return cause
        if self.refits and probe.reads == "pieces" and not self.takes_pieces:
            return f"it fits probes on one vector a row, and `{probe.method}` reads each piece"
        if self.refits and probe.reads not in ("layer", "pieces"):
            return f"it fits probes on one layer, and `{probe.method}` reads several"
        if self.needs_probabilities and not probe.gives_probabilities:
            return f"it needs probabilities, and `{probe.method}` gives none"
        return None


class AtBest(OfProbe):
    layers: SomeLayers = None
    """By default `best`: the layer on which the probe does best on dev. Or `all`, or some of the experiment's."""
