"""The settings of the measures that are always reported."""

from typing import Literal

from pydantic import Field

from probeline.corpus.tasks import CLASSES, NUMBERS, TREES
from probeline.measures.settings import ProbeMeasure
from probeline.probes.settings import ProbeMethod


class Accuracy(ProbeMeasure):
    """Always reported for classes."""

    title = "accuracy"
    method: Literal["accuracy"] = "accuracy"


class Selectivity(ProbeMeasure):
    """The score minus that on the control task. Always reported, except for sentences and trees."""

    title = "selectivity"
    tasks = (CLASSES, NUMBERS)

    method: Literal["selectivity"] = "selectivity"


class Auroc(ProbeMeasure):
    """The chance that a positive row scores above a negative one. Always reported for two classes."""

    title = "AUROC"
    method: Literal["auroc"] = "auroc"


class Monitor(ProbeMeasure):
    """For two classes: [recall at a fixed rate of false positives, and calibration](probing.md#monitors)."""

    title = "recall at a fixed rate of false positives, and calibration"
    method: Literal["monitor"] = "monitor"
    false_positive_rate: float = Field(default=1, gt=0, lt=100)
    """In per cent. The threshold is fixed on dev, which needs about 100 / this many negative rows at the least."""


class R2(ProbeMeasure):
    """R², with Pearson's and Spearman's correlations. Always reported for a continuous target."""

    title = "R²"
    tasks = (NUMBERS,)

    method: Literal["r2"] = "r2"


class Uuas(ProbeMeasure):
    """The share of gold edges that a predicted tree holds. Always reported where trees are decoded."""

    title = "UUAS"
    tasks = (TREES,)

    method: Literal["uuas"] = "uuas"

    def obstacle(self, probe: ProbeMethod, task: str) -> str | None:
        return (
            "`structural_depth` decodes no tree"
            if probe.method == "structural_depth"
            else super().obstacle(probe, task)
        )
