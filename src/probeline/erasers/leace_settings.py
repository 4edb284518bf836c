"""The settings of LEACE, and of concept scrubbing with it."""

from typing import Literal

from probeline.erasers.settings import EraserMethod


class Leace(EraserMethod):
    """Least-squares concept erasure (Belrose et al. 2023)."""

    title = "LEACE"
    citation = "belrose2023"
    streams = True
    implementation = "probeline.erasers.leace:LeaceEraser"

    method: Literal["leace"] = "leace"
    shrinkage: bool | None = None
    """Whether to add a ridge to the covariance. By default only with fewer than five rows for each dimension."""


class Scrubbing(EraserMethod):
    """LEACE at all of the experiment's layers at once, each fitted on rows edited below (Belrose et al. 2023)."""

    title = "concept scrubbing"
    citation = "belrose2023"
    implementation = Leace.implementation

    method: Literal["scrubbing"] = "scrubbing"
    shrinkage: bool | None = None
    """As for `leace`."""
