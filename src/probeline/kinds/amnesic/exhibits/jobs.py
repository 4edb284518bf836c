"""The jobs that make exhibits."""

from pathlib import Path

from probeline.exhibits.config import Figures
from probeline.jobs.job import Input, Job
from probeline.kinds.amnesic.exhibits.config import Exhibit


class ExhibitJob(Job):
    publishes = True

    tables: Input[list[Path]]
    exhibit: Exhibit


class ExhibitTableJob(ExhibitJob):
    rule, writes = "exhibit_table", ("results/{study}/exhibits/{name}.tsv", "results/{study}/exhibits/{name}.tex")

    name: str


class ExhibitFigureJob(ExhibitJob):
    rule = "exhibit_figure"
    writes = tuple(f"results/{{study}}/exhibits/{{name}}.{suffix}" for suffix in ("pdf", "png", "data.tsv"))

    figures: Figures
