"""The jobs that make exhibits."""

from pathlib import Path

from probeline.exhibits.config import Exhibit, Figures
from probeline.jobs.job import Input, Job


class ExhibitJob(Job):
    publishes = True

    tables: Input[list[Path]]
    exhibit: Exhibit
    figures: Figures
    kind: str

    @property
    def code(self) -> list[str]:
        return [*super().code, *(f"probeline.kinds.{self.kind}.{part}" for part in ("report", "figures"))]


class ExhibitTableJob(ExhibitJob):
    rule, writes = "exhibit_table", ("results/{study}/exhibits/{name}.tex", "results/{study}/exhibits/{name}.tsv")


class ExhibitFigureJob(ExhibitJob):
    rule = "exhibit_figure"
    writes = tuple(f"results/{{study}}/exhibits/{{name}}.{suffix}" for suffix in ("tex", "pdf", "png", "data.tsv"))
