"""The settings of the ridge probe."""

from typing import Literal

from pydantic import Field, PositiveFloat

from probeline.corpus.tasks import CLASSES, NUMBERS
from probeline.probes.settings import ProbeMethod
from probeline.settings.method import Arguments
from probeline.settings.section import Several


class Ridge(ProbeMethod):
    """Least squares with an L2 penalty, on standardised features. Each class is a target of +1 against −1."""

    title = "ridge probes"
    streams = True
    is_saved = True
    implementation = "probeline.probes.ridge:RidgeProbe"
    tasks, gives_probabilities = (CLASSES, NUMBERS), False

    method: Literal["ridge"] = "ridge"
    penalties: Several[PositiveFloat] = Field(default=[1000, 100, 10, 3, 1, 0.3, 0.1, 0.01, 0.001, 0.0001])
    """The one with the least squared error on dev is kept."""

    @property
    def ladder(self) -> list[Arguments]:
        return [{"penalties": [penalty]} for penalty in sorted(self.penalties, reverse=True)]
