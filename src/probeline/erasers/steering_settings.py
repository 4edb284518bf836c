"""The settings of the edits that steer towards a class."""

from typing import Literal

from pydantic import Field, PositiveFloat

from probeline.corpus.class_names import ClassName
from probeline.erasers.settings import EraserMethod
from probeline.settings.section import Rounds


class Steering(EraserMethod):
    erases = False

    toward: ClassName
    """The class that rows are moved to."""

    @property
    def description(self) -> str:
        return f"{self.title} toward {self.toward}"


class AlterRep(Steering):
    """Push rows to one class's side of INLP's directions (Ravfogel et al. 2021)."""

    title = "AlterRep"
    citation = "ravfogel2021"
    implementation = "probeline.erasers.steering:AlterRepEditor"

    method: Literal["alterrep"] = "alterrep"
    alpha: float = Field(default=4, ge=0)
    """How far: a multiple of each row's own distance from the boundary."""
    rounds: Rounds = 8
    """The number of directions."""


class Gradient(Steering):
    """Step down a linear probe's loss for one class (Giulianelli et al. 2018)."""

    title = "a gradient step on a probe's loss"
    citation = "giulianelli2018"
    implementation = "probeline.erasers.steering:GradientEditor"

    method: Literal["gradient"] = "gradient"
    step: PositiveFloat = 1
    """How far a row that the probe is sure about moves, as a multiple of the distance between the class means."""
