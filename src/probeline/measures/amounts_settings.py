"""The settings of the measures that use less data."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from probeline.corpus.tasks import CLASSES, NUMBERS
from probeline.measures.settings import AtBest, OfProbe
from probeline.settings.section import Several


def _ending_whole(shares: list[float]) -> list[float]:
    return sorted({*shares, 100.0})


Shares = Annotated[Several[Annotated[float, Field(gt=0, le=100)]], AfterValidator(_ending_whole)]


class Mdl(OfProbe):
    """The length of the online code for the training labels, and its compression (Voita and Titov 2020)."""

    title = "the length of the online code"
    citation = "voita2020"
    implementation, needs_probabilities = "probeline.measures.amounts:online_code", True

    scores_training_rows = True
    method: Literal["mdl"] = "mdl"
    shares: Shares = Field(default=[0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.25, 12.5, 25, 50, 100])
    """Where the blocks end, in per cent of the training rows."""


class LearningCurve(AtBest):
    """The score of probes that are fitted on part of the training rows."""

    title = "learning curves"
    implementation, tasks = "probeline.measures.amounts:learning_curve", (CLASSES, NUMBERS)

    method: Literal["learning_curve"] = "learning_curve"
    shares: Shares = Field(default=[0.3, 1, 3, 10, 30, 100])
    """In per cent of the training rows."""
