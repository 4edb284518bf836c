"""The settings of INLP."""

from typing import Literal

from pydantic import Field, PositiveFloat

from probeline.erasers.settings import EraserMethod
from probeline.settings.section import Rounds


class Inlp(EraserMethod):
    """Iterative nullspace projection (Ravfogel et al. 2020)."""

    title = "INLP"
    citation = "ravfogel2020"
    streams = True
    implementation = "probeline.erasers.inlp:InlpEraser"
    iterative = True

    method: Literal["inlp"] = "inlp"
    max_rounds: Rounds = 100
    """The most classifiers to project out."""
    margin: float = Field(default=1.0, ge=0)
    """Stop when a classifier's dev accuracy is within this many points of the majority baseline."""
    penalty: PositiveFloat = 1e-4
    """The classifiers' L2 penalty, on features scaled to a mean variance of 1 (for `sgd`, on raw ones)."""
    keep_mean: bool = False
    """Project around the mean vector, not the origin. Off, as in the amnesic probing paper."""
    classifier: Literal["logistic", "sgd"] = "logistic"
    """A converged multinomial classifier, or the paper's: scikit-learn's SGD. A continuous concept gets ridge."""
    rounds: Rounds | None = None
    """Run exactly this many rounds, whatever the accuracy."""
    balanced: bool = False
    """Cut every class down to the size of the rarest, in training and on dev."""

    @property
    def description(self) -> str:
        return f"{self.title} with SGD classifiers" if self.classifier == "sgd" else self.title

    @property
    def uses_gpu(self) -> bool:
        return self.classifier != "sgd"
