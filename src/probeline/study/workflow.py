"""A study's whole plan, as the Snakefile sees it."""

import atexit
import re
import shlex
import sys
import time
from pathlib import Path
from typing import Any

from probeline import WORKFLOW
from probeline.corpus.catalogue import PACKAGE
from probeline.errors import ProbelineError
from probeline.files import CACHE, remove
from probeline.jobs.data_jobs import DownloadJob, ExportJob
from probeline.jobs.failures import of_system, watch_snakemake
from probeline.jobs.graph import Graph
from probeline.jobs.job import Job
from probeline.jobs.launch import ALLOCATOR, allow_forks
from probeline.jobs.machine import Machine
from probeline.jobs.mending import damaged_outputs
from probeline.jobs.model_jobs import GivenModelJob, ModelJob
from probeline.jobs.parts import spread_dumps
from probeline.jobs.recovery import LOCKS, sign_in
from probeline.jobs.resources import Resources
from probeline.kinds.amnesic.exhibits.config import TABLES
from probeline.kinds.amnesic.exhibits.jobs import ExhibitFigureJob, ExhibitTableJob
from probeline.kinds.shared.jobs import FiguresJob
from probeline.kinds.shared.planning import Planning
from probeline.store.written import place_of
from probeline.study.appearance import Appearance, ReportJob
from probeline.study.config import Study
from probeline.study.load import load_study, origin_of, retyped, typed_overrides
from probeline.study.overview.plan import plan_overview
from probeline.study.ownership import claim, require_unclaimed

# Checks and what they read go first. Heavy jobs take all cores, so none starts beside or before them.
EARLY = 10


class Plan(Graph):
    def __init__(self, study: Study, machine: Machine) -> None:
        super().__init__(str(study.name), WORKFLOW / "scripts", machine.main)
        self.study, self.study_pattern = study, re.escape(str(study.name))
        self._began = time.time()
        planning = Planning(study.scope, study.seed, study.compute, self)
        tables = {name: planning.table(name) for name in sorted(study.experiments)}
        self.report = self._report(tables)
        self.exhibits = {name: self._exhibit(name, tables) for name in study.exhibits}
        """The draft of each exhibit, by its target's name."""
        publishing = [planned for planned in self.planned.values() if planned.draft]
        self.drafts = [str(planned.draft) for planned in publishing]
        self._files = {file: planned for planned in publishing for file in _files_of(planned.job)}
        self.file_pattern = "|".join(re.escape(str(file.relative_to(self.folder))) for file in self._files)
        """The files in the study's folder that can be named as targets."""
        self.disk_check = plan_overview(planning)
        spread_dumps(self, study.compute.job_tokens, machine)
        self.resources = Resources(self, study.compute, machine)
        self.fingerprints.save()

    def draft_of_file(self, wildcards: Any) -> str:
        return str(self._files[self.folder / wildcards.file].draft)

    @property
    def fetched(self) -> list[str]:
        """The outputs of the jobs that may need the network."""
        jobs = (job for job in self.jobs(Job) if isinstance(job, DownloadJob | ExportJob | ModelJob | GivenModelJob))
        return [str(job.output) for job in jobs if not job.input_paths()]

    def mend(self, dry: bool) -> None:
        """Clear away the cached results that are damaged."""
        for output in list(damaged_outputs(self)):
            print(f"{output} is damaged, and will be made again when it is needed.", file=sys.stderr)
            if not dry:
                remove(output)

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

    def _exhibit(self, name: str, tables: dict[str, Path]) -> str:
        if name in ("all", "fetch", "result_file", *(script.stem for script in self._scripts.glob("*.py"))):
            raise ProbelineError(f"exhibits.{name}: the workflow has a rule of this name. Choose another.")
        exhibit, subject = self.study.exhibits[name], f"exhibits.{name}"
        shown = [tables[experiment] for experiment in exhibit.experiments]
        if exhibit.show in TABLES:
            job: Job = ExhibitTableJob(tables=shown, exhibit=exhibit, name=name, subject=subject)
        else:
            job = ExhibitFigureJob(tables=shown, exhibit=exhibit, figures=self.study.figures, subject=subject)
        return str(self.draft_of(self.add(job, name).outputs[0]))

    def announce_report(self) -> None:
        page = place_of(self.folder, "report", self.report.name)
        if page.is_file() and page.stat().st_mtime >= self._began:
            # Snakemake logs from another thread, and goes on after its handlers.
            atexit.register(print, f"\nThe report is at {page.absolute()}", file=sys.stderr)


def _files_of(job: Job) -> list[Path]:
    """Return the files that the job always writes. Its one output without a suffix is a folder."""
    within = {"table": ["provenance.json"], "figures": ["captions.json"], "report": ["methods.tex", "references.bib"]}
    return [
        file for path in job.outputs for file in ([path] if path.suffix else [path / name for name in within[job.rule]])
    ]


def _study(workflow: Any) -> tuple[Study, list[Path]]:
    """Return the study and its files. The files and `--config` are read again, as YAML 1.2 and with their lines."""
    if workflow.modifier.parent_modifier:  # a module has nothing but what its `config` gives it
        config = dict(workflow.modifier.globals["config"])
        files = [Path(config.pop("configfile"))] if "configfile" in config else []
        return load_study(config, files), files
    # A study given with --configfile stands alone: Snakemake would merge it into a `configfile:`.
    settings = workflow.config_settings
    files = [origin_of(Path(file)) for file in settings.configfiles] or [*Path().glob("config.yaml")]
    overrides = retyped(settings.config, typed_overrides(settings.config_args)) if settings.config else {}
    return load_study(overrides, files or [WORKFLOW / "config.yaml"]), files


def _require_folders(*folders: Path) -> None:
    for folder in folders:
        if folder.is_symlink() and not folder.exists():
            raise ProbelineError(
                f"{folder} is a link to {folder.readlink()}, which is not there. Make that folder, or remove the link."
            )
        if folder.exists() and not folder.is_dir():
            raise ProbelineError(f"{folder} is a file, where probeline needs a folder. Rename it.")


def _prepare(plan: Plan, configs: list[Path], dry: bool) -> None:
    """Prepare results/ for a run.

    A dry run changes nothing there, and no run takes anything from another active run.
    """
    results = plan.folder.parent
    _require_folders(results, CACHE, results / "logs", plan.folder, *CACHE.glob("activations"))
    require_unclaimed(plan.folder, configs)
    is_alone = not any(LOCKS.glob("*"))
    plan.mend(dry or not is_alone)
    if not dry:
        claim(plan.folder, configs, take_over=is_alone)
    atexit.register(plan.fingerprints.save)  # at exit, the jobs' input functions have hashed the written files


def plan_study(workflow: Any) -> Plan:
    """Return the plan for Snakemake's `workflow`, or exit with a one-line message."""
    try:
        machine = Machine.of(workflow)
        study, configs = _study(workflow)
        if machine.main:
            watch_snakemake()
            sign_in(lift_stale_locks=True)
        plan = Plan(study, machine)
        if machine.main:
            _prepare(plan, configs, workflow.output_settings.dryrun)
    except ProbelineError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {of_system(error)}")
    settings, modifier = [f"{name}={value}" for name, value in ALLOCATOR.items()], workflow.modifier
    command = shlex.join([*settings, sys.executable, "-Pm", "probeline.jobs.launch", str(WORKFLOW / "scripts")])
    while modifier:  # the shell commands of a module see only the variables of the workflow that includes it
        modifier.globals["probeline_scripts"], modifier = command, modifier.parent_modifier
    # A library that looks for a GPU while it is imported leaves CUDA unusable in a fork.
    allow_forks(machine.main and not Path("/dev/nvidiactl").exists())
    return plan
