"""The settings of latent subclass learning."""

from typing import Literal

from pydantic import Field, PositiveFloat

from probeline.measures.direct import OfRows
from probeline.measures.metric import Metric
from probeline.settings.section import Label, Rounds, Width
from probeline.stats.scales import SHARE


class LatentSubclasses(OfRows):
    """The subclasses that a binary classifier finds in one class, scored by finer labels (Michael et al. 2020)."""

    title = "latent subclasses"
    citation = "michael2020"
    implementation = "probeline.measures.latent_subclasses:latent_subclasses"
    streams, has_examples = True, True
    metrics = {
        "b_cubed_precision": Metric(
            "B³ precision", "%", "The mean share of a row's subclass that has its finer label.", limits=SHARE
        ),
        "b_cubed_recall": Metric(
            "B³ recall", "%", "The mean share of the rows with its label that are in its subclass.", limits=SHARE
        ),
        "b_cubed_f1": Metric("B³ F1", "%", "The harmonic mean of the two.", limits=SHARE),
        "adjusted_mutual_information": Metric(
            "AMI", "%", "The adjusted mutual information of subclasses and labels: 0 by chance, and 100 if they match."
        ),
        "subclass_diversity": Metric("diversity", "", "The effective number of subclasses in use."),
        "binary_accuracy": Metric(
            "binary accuracy", "%", "That of telling the class from all other rows.", limits=SHARE
        ),
    }
    caption = "In the B³ scores, the majority baseline puts all rows in one subclass."

    method: Literal["latent_subclasses"] = "latent_subclasses"
    within: Label | None = None
    """The class that is divided; all other rows are negative. By default, the positive one of two classes."""
    finer: str | None = Field(default=None, min_length=1)
    """The property against which the subclasses are scored. No fit sees it. Without it, they are only described."""
    subclasses: int = Field(default=32, ge=2, le=1024)
    """The most subclasses that the classifier can use."""
    hidden: Width = 32
    """The width of the classifier's hidden layer."""
    batch_entropy: float = Field(default=1.5, ge=0, allow_inf_nan=False)
    """The weight of the loss that spreads the rows over the subclasses."""
    instance_entropy: float = Field(default=1.5, ge=0, allow_inf_nan=False)
    """The weight of the loss that commits each row to one subclass."""
    restarts: int = Field(default=5, ge=1, le=100)
    """The number of fits. The one that agrees most with the others on dev is reported."""
    learning_rate: PositiveFloat = 3e-3
    """Adam's. After the first 200 steps, it is halved whenever an epoch does not lower the loss on dev."""
    max_epochs: Rounds = 200
    """Training stops after four such epochs in a row. A fit that needs more than this is reported as not converged."""

    @property
    def further_properties(self) -> list[str]:
        return [self.finer] if self.finer else []

    @property
    def named_classes(self) -> list[str]:
        return [] if self.within is None else [self.within]
