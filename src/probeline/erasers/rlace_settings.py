"""The settings of RLACE."""

from typing import Literal

from pydantic import Field

from probeline.erasers.settings import EraserMethod
from probeline.limits import STEPS
from probeline.settings.section import Width


class Rlace(EraserMethod):
    """A projection found by a minimax game (Ravfogel et al. 2022)."""

    title = "RLACE"
    citation = "ravfogel2022"
    implementation = "probeline.erasers.rlace:RlaceEraser"
    iterative = True

    method: Literal["rlace"] = "rlace"
    rank: Width | None = None
    """The directions to remove. By default one fewer than the classes: the least that can erase them."""
    steps: int = Field(default=1000, gt=0, le=STEPS)
    """Moves of each player."""
    keep_mean: bool = False
    """Project around the mean vector, not the origin."""
