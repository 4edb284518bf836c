"""A study's whole plan, as the Snakefile sees it."""

import atexit
import os
import re
import shlex
import sys
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from probeline import WORKFLOW
from probeline.errors import ProbelineError, printable
from probeline.files import CACHE, remove
from probeline.jobs.failures import of_system, watch_snakemake
from probeline.jobs.launch import ALLOCATOR, WAITING, allow_forks
from probeline.jobs.machine import Machine
from probeline.jobs.mending import damaged_outputs
from probeline.jobs.model_jobs import DumpJob
from probeline.jobs.progression import Progression
from probeline.jobs.receipts import missing_layers
from probeline.jobs.recovery import LOCKS, sign_in
from probeline.jobs.sources import give_up, lost_keys, marker_of
from probeline.store.written import place_of
from probeline.study.config import Study
from probeline.study.listing import write_listing
from probeline.study.load import load_study, origin_of, retyped, typed_overrides
from probeline.study.ownership import claim, require_unclaimed
from probeline.study.plan import Plan
from probeline.study.progress.display import LogHandler
from probeline.study.progress.wording import doing
from probeline.study.targets import Targets

# Checks and what they read go first. Heavy jobs take all cores, so none starts beside or before them.
EARLY = 10


class RunPlan(Plan):
    """A plan, with what the rules need to know of the results that are there already."""

    def __init__(self, study: Study, machine: Machine, workflow: Any, lost: Collection[str]) -> None:
        super().__init__(study, machine, lost)
        self.study_pattern, self._began, self._workflow = re.escape(str(study.name)), time.time(), workflow
        self._progression = Progression(self, workflow)
        self.input, self.job_file = self._progression.input, self._progression.job_file
        self._growing = [
            job
            for job in self.jobs(DumpJob)
            if job.receipt.is_file() and {*self.kept_layers.get(job.output, [])} & {*missing_layers(job)}
        ]
        self.targets = Targets(
            self, self._progression, workflow, self.disk_check, [job.receipt for job in self._growing]
        )

    def mend(self, dry: bool) -> None:
        """Clear away the cached results that are damaged."""
        for output in list(damaged_outputs(self)):
            print(f"{output} is damaged, and will be made again when it is needed.", file=sys.stderr)
            if not dry:
                remove(output)

    def gone_sources(self) -> set[str]:
        """Return the keys of the results that cannot be repeated, and that are forced, or deleted and needed again."""
        progression, publishers = self._progression, self.targets.publishers
        goals = [self.maker(job.output) for job in self._growing]
        if not all(progression.is_current(planned.id) for planned in publishers):
            goals += [*publishers, *map(self.maker, self.disk_check)]
        again = [*progression.needed_for(goals).values(), *progression.forced_by_rule()]
        return {planned.key for planned in again if not planned.job.is_repeatable and marker_of(planned.key).exists()}

    def begin(self) -> None:
        """Give up the results that this run replaces, and start its display if it has one."""
        by_log = {str(planned.log): planned for planned in self.planned.values()}
        jobs = {job: by_log.get(str(job.log[0])) for job in self._workflow.dag.needrun_jobs() if job.log}
        steps = {job.jobid: (planned, job.threads) for job, planned in jobs.items() if planned}
        for planned, _ in steps.values():
            if planned.replaces and marker_of(planned.replaces).exists():
                give_up(planned.replaces)
                note = f"note: {doing(planned)} again may give another result, so all that follows is made anew."
                print(printable(note), file=sys.stderr)
        if display := LogHandler.current:
            display.begin(steps, self.resources, self._workflow.resource_settings.cores or 1)

    def announce_report(self) -> None:
        page = place_of(self.folder, "report", self.report.name)
        if not LogHandler.current and page.is_file() and page.stat().st_mtime >= self._began:
            # Snakemake logs from another thread, and goes on after its handlers.
            atexit.register(print, f"\nThe report is at {page.absolute()}", file=sys.stderr)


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


def _prepared(study: Study, configs: list[Path], machine: Machine, workflow: Any) -> RunPlan:
    """Plan the study, and prepare results/ for its run.

    A dry run changes nothing there, and no run takes anything from another active run.
    """
    plan, dry = RunPlan(study, machine, workflow, lost := lost_keys()), workflow.output_settings.dryrun
    results = plan.folder.parent
    _require_folders(results, CACHE, results / "logs", plan.folder, *CACHE.glob("activations"))
    require_unclaimed(plan.folder, configs)
    is_alone = not any(LOCKS.glob("*"))
    plan.mend(dry or not is_alone)
    while gone := plan.gone_sources():
        plan = RunPlan(study, machine, workflow, lost := lost | gone)
    if not dry:
        claim(plan.folder, configs, take_over=is_alone)
        write_listing(plan)
    atexit.register(plan.fingerprints.save)  # at exit, the jobs' input functions have hashed the written files
    atexit.register(plan.resources.amend_benchmarks, Path.cwd())
    if display := LogHandler.current:
        display.folder = plan.folder.absolute()
    return plan


def plan_study(workflow: Any) -> RunPlan:
    """Return the plan for Snakemake's `workflow`, or exit with a one-line message."""
    try:
        machine = Machine.of(workflow)
        study, configs = _study(workflow)
        if machine.main:
            watch_snakemake()
            sign_in(lift_stale_locks=True)
        plan = (
            _prepared(study, configs, machine, workflow)
            if machine.main
            else RunPlan(study, machine, workflow, lost_keys())
        )
    except ProbelineError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {of_system(error)}")
    settings = [f"{name}={os.environ.get(name, value)}" for name, value in (ALLOCATOR | WAITING).items()]
    modifier = workflow.modifier
    command = shlex.join([*settings, sys.executable, "-Pm", "probeline.jobs.launch", str(WORKFLOW / "scripts")])
    while modifier:  # the shell commands of a module see only the variables of the workflow that includes it
        modifier.globals["probeline_scripts"], modifier = command, modifier.parent_modifier
    # A library that looks for a GPU while it is imported leaves CUDA unusable in a fork.
    allow_forks(machine.main and not Path("/dev/nvidiactl").exists())
    return plan
