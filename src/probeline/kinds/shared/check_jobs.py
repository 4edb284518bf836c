"""The check jobs that several kinds of experiment share."""

from pathlib import Path

from probeline.jobs.job import Check, Input
from probeline.settings.section import Section
from probeline.sites import Layer


class ModelNeeds(Section):
    """The keys of an experiment on activations that its models must be able to serve."""

    layers: list[Layer]
    views: list[str]
    label_of: str
    rows: str
    pool: str


class ModelCheck(Check):
    manifest: Input[Path]
    needs: ModelNeeds
    dumped: list[Layer] | None
    """The model's own `layers`."""


class TunedTextCheck(Check):
    """Checks that a job that scores training rows has some rows that its model was not fine-tuned on."""

    step = "probeline.kinds.shared.checks:check_tuned_text"

    labels: Input[Path]
    tuned_on: Input[list[Path]]
