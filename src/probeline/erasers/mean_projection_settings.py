"""The settings of the mean projection."""

from typing import Literal

from probeline.erasers.settings import EraserMethod


class MeanProjection(EraserMethod):
    """Project out the differences between the class means (Haghighatkhah et al. 2022)."""

    title = "mean projection"
    citation = "haghighatkhah2022"
    streams = True
    implementation = "probeline.erasers.mean_projection:MeanProjectionEraser"

    method: Literal["mean_projection"] = "mean_projection"
    keep_mean: bool = False
    """Project around the mean vector, not the origin."""
