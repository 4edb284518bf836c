"""A study's whole plan, as the Snakefile sees it."""

import atexit
import re
import shlex
import sys
import time
from pathlib import Path
from typing import Any

from probeline import WORKFLOW
from probeline.config.catalogue import PACKAGE
from probeline.config.exhibits import TABLES
from probeline.config.load import load_study, origin_of, retyped, typed_overrides
from probeline.config.study import Study
from probeline.errors import ProbelineError
from probeline.failures import of_system, watch_snakemake
from probeline.files import CACHE, remove
from probeline.launch import ALLOCATOR, allow_forks
from probeline.plan.amnesic import AmnesicPlan
from probeline.plan.diagnostic import DiagnosticPlan
from probeline.plan.graph import OUTPUTS, Graph, Job
from probeline.plan.machine import Machine
from probeline.plan.mending import damaged_outputs
from probeline.plan.overview import plan_overview
from probeline.plan.ownership import claim, require_unclaimed
from probeline.plan.parts import spread_dumps
from probeline.plan.probing import ProbePlan
from probeline.plan.reliability import reliability_table
from probeline.plan.resources import Resources
from probeline.plan.sources import Sources
from probeline.recovery import LOCKS, sign_in
from probeline.written import place_of

# Checks and what they read go first. Heavy jobs take all cores, so none starts beside or before them.
EARLY = 10
_PLANS: dict[str, Any] = {"probe": ProbePlan, "amnesic": AmnesicPlan, "diagnostic": DiagnosticPlan}


class Plan(Graph):
    def __init__(self, study: Study, machine: Machine) -> None:
        super().__init__(str(study.name), WORKFLOW / "scripts", machine.main)
        self.study, self.study_pattern = study, re.escape(str(study.name))
        self._began = time.time()
        sources = Sources(study, self)
        parts: dict[str, dict[str, str]] = {}
        tables: dict[str, dict[str, str]] = {}
        # A reliability experiment reads the tables of the others.
        for name in sorted(study.experiments, key=lambda name: (study.experiments[name].kind == "reliability", name)):
            if (kind := study.experiments[name].kind) == "reliability":
                table = tables[name] = reliability_table(name, study, self, sources, tables)
            else:
                table = tables[name] = _PLANS[kind](name, study, self, sources).table()
            figures = self.add("figures", [name], table, study.figures.model_dump())
            parts[name] = table | {"figures": figures["folder"]}
        page = (file for file in (PACKAGE / "report").iterdir() if file.suffix in (".html", ".css", ".js", ".bib"))
        about = {"study": study.model_dump(mode="json", include={"name", "figures", "exhibits"})}
        about["templates"] = {file.name: self.fingerprints.content(file) for file in page}
        self.report = self.add("report", ["report"], parts, about)["page"]
        self.exhibits = {name: self._exhibit(name, tables) for name in study.exhibits}
        """The draft of each, by its target's name."""
        self.drafts = [job.draft for job in self.jobs.values() if job.draft]
        self._files = {file: job for job in self.jobs.values() if job.draft for file in _files_of(job)}
        self.file_pattern = "|".join(re.escape(str(Path(file).relative_to(self.folder))) for file in self._files)
        """The files in the study's folder that can be named as targets."""
        self.disk_check = plan_overview(study, self, sources)
        spread_dumps(self, study.compute.job_tokens, machine)
        self.resources = Resources(self, study.compute, machine)
        self.fingerprints.save()

    def draft_of_file(self, wildcards: Any) -> str:
        return str(self._files[str(self.folder / wildcards.file)].draft)

    @property
    def fetched(self) -> list[str]:
        """The outputs of the jobs that may need the network."""
        own = (job for job in self.jobs.values() if job.rule in ("download", "export", "model", "given_model"))
        return [path for job in own if not job.inputs for path in job.outputs.values()]

    def mend(self, dry: bool) -> None:
        """Clear away the cached results that are damaged."""
        for output in list(damaged_outputs(self)):
            print(f"{output} is damaged, and will be made again when it is needed.", file=sys.stderr)
            if not dry:
                remove(output)

    def _exhibit(self, name: str, tables: dict[str, dict[str, str]]) -> str:
        if name in (*OUTPUTS, "all", "fetch", "result_file"):
            raise ProbelineError(f"exhibits.{name}: the workflow has a rule of this name. Choose another.")
        exhibit = self.study.exhibits[name]
        rule, settings = "exhibit_table", {"exhibit": exhibit.model_dump(mode="json"), "name": name}
        if exhibit.show not in TABLES:
            rule, settings["figures"] = "exhibit_figure", self.study.figures.model_dump()
        inputs = {"tables": [tables[experiment] for experiment in exhibit.experiments]}
        self.add(rule, [name], inputs, settings, {"subject": f"exhibits.{name}"})
        return str(self.jobs[rule, name].draft)

    def announce_report(self) -> None:
        page = place_of(self.folder, "report", Path(self.report).name)
        if page.is_file() and page.stat().st_mtime >= self._began:
            # Snakemake logs from another thread, and goes on after its handlers.
            atexit.register(print, f"\nThe report is at {page.absolute()}", file=sys.stderr)


def _files_of(job: Job) -> list[str]:
    """Those that it always writes."""
    within = {"table": ["provenance.json"], "figures": ["captions.json"], "report": ["methods.tex", "references.bib"]}
    folder = job.outputs.get("folder") or job.outputs.get("latex")
    files = [path for path in job.outputs.values() if path != folder]
    return files + [f"{folder}/{name}" for name in within.get(job.rule, [])]


def _study(workflow: Any) -> tuple[Study, list[Path]]:
    """The study and its files. These and `--config` are read again, as YAML 1.2 and with their lines."""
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
    """A dry run changes nothing under results/, and no run takes anything from another that is at work."""
    results = plan.folder.parent
    _require_folders(results, CACHE, results / "logs", plan.folder, *CACHE.glob("activations"))
    require_unclaimed(plan.folder, configs)
    is_alone = not any(LOCKS.glob("*"))
    plan.mend(dry or not is_alone)
    if not dry:
        claim(plan.folder, configs, take_over=is_alone)
    atexit.register(plan.fingerprints.save)  # by when the jobs' input functions have hashed the written files


def plan_study(workflow: Any) -> Plan:
    """The plan for Snakemake's `workflow`, or an exit with one line."""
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
    command = shlex.join([*settings, sys.executable, "-Pm", "probeline.launch", str(WORKFLOW / "scripts")])
    while modifier:  # the shell commands of a module see only the variables of the workflow that includes it
        modifier.globals["probeline_scripts"], modifier = command, modifier.parent_modifier
    # A library that looks for a GPU while it is imported leaves CUDA unusable in a fork.
    allow_forks(machine.main and not Path("/dev/nvidiactl").exists())
    return plan
