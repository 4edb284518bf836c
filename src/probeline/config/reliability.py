"""An experiment of `kind: reliability`."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from probeline.config.measures import MEASURES
from probeline.config.section import Section, Several, require_known


class ReliabilityExperiment(Section):
    """Would it hold again? The results of other experiments across seeds, checkpoints, items and methods."""

    kind: Literal["reliability"]
    experiments: Several[str]
    """Names of probe, amnesic or diagnostic experiments."""
    compare: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    """Two names from `models`: the first minus the second, at their last checkpoints."""
    paired: bool = False
    """Whether the two share their seeds, as when each model of one was made from its namesake in the other."""
    differences: dict[str, PositiveFloat] = Field(default={})
    """For "seeds and items needed": the difference to detect, [by metric](reliability.md#what-is-measured)."""
    yardstick: str | None = None
    """The dataset whose dev split gives the held-out loss. By default the one trained on, or the bundled sample."""
    yardstick_tokens: PositiveInt = 2000
    """About how many of its pieces are scored, in a seeded sample of sentences."""

    @field_validator("differences")
    @classmethod
    def _known_metrics(cls, differences: dict[str, float]) -> dict[str, float]:
        for metric in differences:
            require_known("metric", metric, MEASURES, metric)
        return differences
