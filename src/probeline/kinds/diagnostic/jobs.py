"""The jobs that check and score a diagnostic."""

from pathlib import Path

from probeline.behaviours.diagnostics.registry import DIAGNOSTICS
from probeline.jobs.job import Check, Input, OnModel
from probeline.settings.section import Section
from probeline.sites import Layer


class Scoring(Section):
    """Which items are scored, and by which rules."""

    format: str
    methods: list[str] | None = None
    groups: list[str] = []
    max_items: int | None = None
    seed: int | None = None


class DiagnosticJob(OnModel):
    rule, writes = "diagnostic", ("results/cache/diagnostics/{name}.h5",)

    item_file: Input[Path]
    eraser: Input[Path | None]
    seen: Input[list[Path]]
    """The labels files that the eraser was fitted on."""
    scoring: Scoring

    @property
    def code(self) -> list[str]:
        return [*super().code, DIAGNOSTICS[self.scoring.format].scorer]


class DiagnosticModelCheck(Check):
    step = "probeline.kinds.diagnostic.checks:check_methods"

    manifest: Input[Path]
    named: dict[str, list[str] | None]
    """The methods that the experiment names, by format."""
    erased: list[Layer]
    joint: bool
    """Whether the erasers act at all the `erased` layers at once."""


class GroupsCheck(Check):
    step = "probeline.kinds.diagnostic.checks:check_groups"

    item_files: Input[list[Path]]
    groups: list[str]
