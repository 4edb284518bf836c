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
from probeline.config.load import load_study
from probeline.config.study import Study
from probeline.errors import ProbelineError
from probeline.launch import ALLOCATOR, allow_forks
from probeline.plan.amnesic import AmnesicPlan
from probeline.plan.diagnostic import DiagnosticPlan
from probeline.plan.graph import OUTPUTS, Graph
from probeline.plan.machine import Machine
from probeline.plan.overview import plan_overview
from probeline.plan.parts import spread_dumps
from probeline.plan.probing import ProbePlan
from probeline.plan.reliability import reliability_table
from probeline.plan.resources import Resources
from probeline.plan.sources import Sources
from probeline.recovery import discard_if_cut, sign_in

# Checks and what they read go first. Heavy jobs take all cores, so none starts beside or before them.
EARLY = 10
_PLANS: dict[str, Any] = {"probe": ProbePlan, "amnesic": AmnesicPlan, "diagnostic": DiagnosticPlan}


class Plan(Graph):
    def __init__(self, study: Study, machine: Machine) -> None:
        super().__init__(str(study.name), WORKFLOW / "scripts")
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
        """The files of each, by its target's name."""
        self.disk_check = plan_overview(study, self, sources)
        spread_dumps(self, study.compute.job_tokens, machine)
        self.resources = Resources(self, study.compute, machine)
        self.fingerprints.save()

    @property
    def fetched(self) -> list[str]:
        """The outputs of the jobs that may need the network."""
        own = (job for job in self.jobs.values() if job.rule in ("download", "export", "model", "given_model"))
        return [path for job in own if not job.inputs for path in job.outputs.values()]

    def mend(self) -> None:
        """Clear away cached files that were cut short."""
        for output in (path for job in self.jobs.values() for path in job.outputs.values()):
            if discard_if_cut(Path(output)):
                print(f"{output} was cut short, and will be made again when it is needed.", file=sys.stderr)

    def _exhibit(self, name: str, tables: dict[str, dict[str, str]]) -> list[str]:
        if name in (*OUTPUTS, "all", "fetch"):
            raise ProbelineError(f"exhibits.{name}: the workflow has a rule of this name. Choose another.")
        exhibit = self.study.exhibits[name]
        rule, settings = "exhibit_table", {"exhibit": exhibit.model_dump(mode="json"), "name": name}
        if exhibit.show not in TABLES:
            rule, settings["figures"] = "exhibit_figure", self.study.figures.model_dump()
        inputs = {"tables": [tables[experiment] for experiment in exhibit.experiments]}
        return list(self.add(rule, [name], inputs, settings, {"subject": f"exhibits.{name}"}).values())

    def announce_report(self) -> None:
        page = Path(self.report)
        if page.is_file() and page.stat().st_mtime >= self._began:
            _last_words(f"The report is at {page.resolve()}")

    def announce_errors(self) -> None:
        """Repeat what failed jobs had to say, below Snakemake's own account."""
        files = (job.file.with_suffix(".error") for job in self.jobs.values())
        errors = {file.read_text() for file in files if file.is_file() and file.stat().st_mtime >= self._began}
        if errors:
            _last_words("\n".join(sorted(errors)))


def _last_words(text: str) -> None:
    # Snakemake logs from another thread, and goes on after its handlers.
    atexit.register(print, f"\n{text}", file=sys.stderr)


def _study(workflow: Any) -> Study:
    """Files are read again, as YAML 1.2 and with their lines. Only `--config` is taken from Snakemake."""
    if workflow.modifier.parent_modifier:  # a module has nothing but what its `config` gives it
        config = dict(workflow.modifier.globals["config"])
        files = [Path(config.pop("configfile"))] if "configfile" in config else []
        return load_study(config, files)
    # A study given with --configfile stands alone: Snakemake would merge it into a `configfile:`.
    default = next(file for file in (Path("config.yaml"), WORKFLOW / "config.yaml") if file.exists())
    return load_study(
        workflow.config_settings.config, list(map(Path, workflow.config_settings.configfiles)) or [default]
    )


def plan_study(workflow: Any) -> Plan:
    """The plan for Snakemake's `workflow`, or an exit with one line."""
    try:
        machine = Machine.of(workflow)
        study = _study(workflow)
        if machine.main:
            sign_in(lift_stale_locks=True)
        plan = Plan(study, machine)
    except ProbelineError as error:
        sys.exit(f"error: {error}")
    settings, modifier = [f"{name}={value}" for name, value in ALLOCATOR.items()], workflow.modifier
    command = shlex.join([*settings, sys.executable, "-Pm", "probeline.launch", str(WORKFLOW / "scripts")])
    while modifier:  # the shell commands of a module see only the variables of the workflow that includes it
        modifier.globals["probeline_scripts"], modifier = command, modifier.parent_modifier
    # A library that looks for a GPU while it is imported leaves CUDA unusable in a fork.
    allow_forks(machine.main and not Path("/dev/nvidiactl").exists())
    if machine.main:
        plan.mend()
    return plan
