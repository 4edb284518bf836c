"""All jobs of a study, gathered from its experiments and exhibits."""

from collections.abc import Collection
from pathlib import Path

from probeline import WORKFLOW
from probeline.corpus.catalogue import PACKAGE
from probeline.exhibits.jobs import ExhibitFigureJob, ExhibitTableJob
from probeline.jobs.data_jobs import DownloadJob, ExportJob
from probeline.jobs.graph import Graph
from probeline.jobs.job import Job
from probeline.jobs.machine import Machine
from probeline.jobs.model_jobs import GivenModelJob, ModelJob
from probeline.jobs.parts import spread_dumps
from probeline.jobs.resources import Resources
from probeline.kinds.shared.jobs import FiguresJob
from probeline.kinds.shared.planning import Planning
from probeline.study.appearance import Appearance, ReportJob
from probeline.study.config import Study
from probeline.study.overview.plan import plan_overview


class Plan(Graph):
    def __init__(self, study: Study, machine: Machine, lost: Collection[str] = ()) -> None:
        super().__init__(str(study.name), WORKFLOW / "scripts", lost)
        self.study = study
        planning = Planning(study.scope, study.seed, study.compute, self)
        tables = {name: planning.table(name) for name in sorted(study.experiments)}
        self.report = self._report(tables)
        for name in study.exhibits:
            self._exhibit(name, tables)
        self.disk_check, self.kept_layers = plan_overview(planning), planning.models.kept_layers
        spread_dumps(self, study.compute.job_tokens, machine)
        self.resources = Resources(self, study.compute, machine)
        self.fingerprints.save()

    @property
    def fetched(self) -> list[str]:
        """The outputs of the jobs that may need the network."""
        jobs = (job for job in self.jobs(Job) if isinstance(job, DownloadJob | ExportJob | ModelJob | GivenModelJob))
        return [str(job.output) for job in jobs if not job.input_paths()]

    def _report(self, tables: dict[str, Path]) -> Path:
        study, figures, modules = self.study, {}, set[str]()
        for name, table in tables.items():
            experiment = study.experiments[name]
            figures[name] = self.in_draft(
                self.add(FiguresJob(table=table, kind=experiment.kind, figures=study.figures), name).output
            )
            modules |= {f"probeline.kinds.{experiment.kind}.report"}
            modules |= {type(method).__module__ for method in experiment.named_methods.values()}
        templates = [*(PACKAGE / "report").glob("page.[hcj]*"), PACKAGE / "exhibits" / "references.bib"]
        job = ReportJob(
            tables=tables,
            figures=figures,
            name=str(study.name),
            appearance=Appearance(figures=study.figures, exhibits=study.exhibits),
            templates={file.name: self.fingerprints.content(file) for file in templates},
            modules=sorted(modules),
        )
        return self.add(job, "report").outputs[0]

    def _exhibit(self, name: str, tables: dict[str, Path]) -> None:
        exhibit, study = self.study.exhibits[name], self.study
        first = study.experiments[exhibit.experiments[0]]
        job = ExhibitTableJob if exhibit.show in first.tables else ExhibitFigureJob
        shown = [tables[experiment] for experiment in exhibit.experiments]
        self.add(
            job(tables=shown, exhibit=exhibit, figures=study.figures, kind=first.kind, subject=f"exhibits.{name}"), name
        )
