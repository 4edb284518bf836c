"""The settings of the measures that are always reported."""

from typing import Literal

from probeline.corpus.tasks import CLASSES, NUMBERS, TREES
from probeline.measures.settings import ProbeMeasure
from probeline.probes.settings import ProbeMethod


class Accuracy(ProbeMeasure):
    """Always reported for classes."""

    title = "accuracy"
    method: Literal["accuracy"] = "accuracy"


class Selectivity(ProbeMeasure):
    """The score minus that on the control task. Always reported, except for trees."""

    title = "selectivity"
    tasks = (CLASSES, NUMBERS)

    method: Literal["selectivity"] = "selectivity"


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
