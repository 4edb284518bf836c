"""The keys of a study that need no more than its tables, and the job that makes its report."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from probeline.exhibits.config import Exhibit, ExhibitName, Figures
from probeline.jobs.job import Input, Job
from probeline.kinds.shared.config import Experiment
from probeline.settings.section import BadKey, Section, require_known


class Appearance(Section):
    figures: Figures = Figures()
    exhibits: dict[ExhibitName, Exhibit] = Field(default={})


def require_exhibits(exhibits: Mapping[str, Exhibit], experiments: Mapping[str, Experiment]) -> None:
    """Refuse an exhibit that does not fit the experiments, as far as their configs tell."""
    for name, exhibit in exhibits.items():
        at = ("exhibits", name)
        for place, experiment in enumerate(exhibit.experiments):
            require_known("experiment", experiment, experiments, *at, "experiments", place)
        shown = {experiment: experiments[experiment] for experiment in exhibit.experiments}
        if len({experiment.kind for experiment in shown.values()}) > 1:
            raise BadKey("these experiments are of different kinds. Give each its exhibit.", *at, "experiments")
        for key, first in shown.items():
            first.require_shown(exhibit, key, [other for other in shown.values() if other is not first], *at)
        for key in first.choices:
            offered = [choice for experiment in shown.values() for choice in experiment.choices[key]]
            for place, choice in enumerate(getattr(exhibit, key) or []):
                require_known("name", choice, offered, *at, key, place)
        is_table = exhibit.show in first.tables
        for key in ("height", "limits") if is_table else ("columns", "intervals"):
            if getattr(exhibit, key) is not None:
                raise BadKey(f"`{exhibit.show}` is a {'table' if is_table else 'figure'}. Remove this key.", *at, key)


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
