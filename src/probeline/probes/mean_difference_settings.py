"""The settings of the nearest-mean probe."""

from typing import Literal

from probeline.probes.settings import ProbeMethod


class MeanDifference(ProbeMethod):
    """The nearest class mean. For two classes, the direction between their means, cut half-way."""

    title = "nearest-mean probes"
    implementation = "probeline.probes.mean_difference:MeanDifferenceProbe"
    gives_probabilities = False
    is_saved = True

    method: Literal["mean_difference"] = "mean_difference"
