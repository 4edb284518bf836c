"""The keys of a study that need no more than its tables, and the job that makes its report."""

from pathlib import Path

from pydantic import Field

from probeline.exhibits.config import Figures
from probeline.jobs.job import Input, Job
from probeline.kinds.amnesic.exhibits.config import Exhibit, ExhibitName
from probeline.settings.section import Section


class Appearance(Section):
    figures: Figures = Figures()
    exhibits: dict[ExhibitName, Exhibit] = Field(default={})


class ReportJob(Job):
    rule, publishes = "report", True
    writes = ("results/{study}/report.html", "results/{study}/latex", "results/{study}/tables/study.json")

    tables: Input[dict[str, Path]]
    figures: Input[dict[str, Path]]
    """The drafts of the figures, which nobody has edited."""
    name: str
    appearance: Appearance
    templates: dict[str, str]
    """The checksums of the page's HTML, CSS, script and bibliography."""
    modules: list[str]
    """The modules of the study's kinds and methods, whose wording the report uses."""

    @property
    def code(self) -> list[str]:
        return [*super().code, *self.modules]
