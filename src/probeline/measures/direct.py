"""What the settings of the measures that need no probe have in common.

Their figure and their table in the report follow from what the class says of itself.
"""

from collections.abc import Mapping
from typing import ClassVar

from pydantic import Field

from probeline.measures.metric import Metric
from probeline.measures.settings import ProbeMeasure
from probeline.settings.method import Arguments
from probeline.sites import Layer, Layers
from probeline.store.contents import Manifest


class OfRows(ProbeMeasure):
    """One that is taken once for each model and property, from its dumps. Its function gets a `RowsTrial`."""

    metrics: ClassVar[Mapping[str, Metric]]
    """The metrics that the figure and the report show, in this order. Any other stays in the table."""
    caption: ClassVar[str] = ""
    """What a reader of the figure or the table must know, beside what each metric is."""
    step_title: ClassVar[str] = ""
    """If its results have a `step`, the figure has that on a log axis with this name, in place of the layers."""
    has_examples: ClassVar[bool] = False
    """Whether its function calls `trial.show`."""
    has_property: ClassVar[bool] = True
    """If not, it is taken once for each model and dataset, on all pieces, and with no random twin."""

    layers: Layers = Field(default=list[Layer](["all"]))
    """`all` of the experiment's layers, or any others."""

    @property
    def arguments(self) -> Arguments:
        return self.model_dump(mode="json", exclude={"method", "name", "layers"})

    @classmethod
    def figure(cls) -> str:
        """The name of its figure and its table. Measures with the same name and metrics share them."""
        return cls.model_fields["method"].default

    @property
    def further_properties(self) -> list[str]:
        """The other properties whose labels it reads."""
        return []

    @property
    def named_classes(self) -> list[str]:
        """The classes that its settings name, which the experiment's properties must have."""
        return []

    @property
    def extra_layers(self) -> list[Layer]:
        """The layers that it reads beside those that it is taken at."""
        return []

    def layers_among(self, experiments: list[Layer]) -> list[Layer]:
        return experiments if self.layers == ["all"] else self.layers

    def require_model(self, manifest: Manifest, layers: list[str]) -> None:
        """Raise ProbelineError if it cannot be taken of this model at these layers."""


class OfModel(OfRows):
    """One that also runs the model. Its function gets a `ModelTrial`."""

    def passes(self, layers: int) -> float:
        """About how many forward passes over the text its work comes to, for the estimate of its time."""
        return 0

    def predictions(self, layers: int, rows: float) -> float:
        """About how many products of a row with the output matrix it takes, if the text has so many `rows`."""
        return 0
