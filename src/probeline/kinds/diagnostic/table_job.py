"""The job that makes a diagnostic experiment's table."""

from pathlib import Path

from probeline.behaviours.diagnostics.registry import DIAGNOSTICS
from probeline.jobs.job import Input
from probeline.kinds.diagnostic.config import DiagnosticExperiment
from probeline.kinds.shared.jobs import TableJob
from probeline.settings.section import Section


class DiagnosticCell(Section):
    key: dict[str, str]
    erasers: list[dict[str, str]]
    """The key columns that name each eraser."""


class DiagnosticTableJob(TableJob):
    experiment: DiagnosticExperiment
    item_files: Input[dict[str, Path]]
    cells: list[DiagnosticCell]
    results: Input[list[list[Path]]]
    """For each cell: its scores without an edit, and then those under each of its erasers."""

    @property
    def code(self) -> list[str]:
        return [*super().code, *(DIAGNOSTICS[dataset["format"]].totals for dataset in self.datasets.values())]
