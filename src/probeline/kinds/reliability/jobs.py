"""The job that measures a model's held-out loss."""

from pathlib import Path

from probeline.corpus.extracts import Extract
from probeline.jobs.job import Input, OnModel


class YardstickJob(OnModel):
    rule, writes = "yardstick", ("results/cache/losses/{name}.h5",)

    text: Input[Path]
    labels: Input[Path]
    seen: Input[list[Path]]
    """The labels files that any of the models was trained on."""
    tokens: int
    seed: int
    score_seen: bool

    def extract(self, field: str) -> Extract:
        return Extract()
