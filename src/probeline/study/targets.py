"""What a command can ask for: the whole study, an experiment, an exhibit, or a file in the study's folder."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from snakemake.io import ancient  # type: ignore[import-untyped]

from probeline import WORKFLOW
from probeline.errors import ProbelineError
from probeline.jobs.graph import Graph, Planned
from probeline.jobs.progression import InputFunction, Progression
from probeline.store.written import RECORD, read_entry
from probeline.study.listing import FILE

RULES = {"all", "fetch", "result_file", *(script.stem for script in (WORKFLOW / "scripts").glob("*.py"))}


def target_of(experiment: str) -> str:
    """The target that an experiment has even if a rule has its name."""
    return f"experiment_{experiment}"


class Targets:
    """Gives the inputs of the rules that only ask for results."""

    def __init__(
        self, graph: Graph, progression: Progression, workflow: Any, disk_check: list[Path], dumps: list[Path]
    ) -> None:
        """`dumps` are the receipts of the dumps that are to get more layers, although no job reads those."""
        self._graph, self._progression, self._workflow = graph, progression, workflow
        self._disk_check, self._dumps = disk_check, dumps
        self.publishers = [planned for planned in graph.planned.values() if planned.draft]
        experiments = {
            table.name: [table, graph.planned["figures", table.name]]
            for table in self.publishers
            if table.job.rule == "table"
        }
        exhibits = {planned.name: [planned] for planned in self.publishers if planned.job.rule.startswith("exhibit")}
        if taken := RULES & exhibits.keys():
            raise ProbelineError(f"exhibits.{min(taken)}: the workflow has a rule of this name. Choose another.")
        self.named = {name: jobs for name, jobs in experiments.items() if name not in RULES}
        self.named |= {target_of(name): jobs for name, jobs in experiments.items()} | exhibits
        self._places = {path: planned for planned in self.publishers for path in planned.job.outputs}
        files = [*(path.relative_to(graph.folder) for path in self._places), Path(FILE)]
        self.file_pattern = "|".join(re.escape(str(file)) + ("" if file.suffix else "/[^/]+") for file in files)

    def _reaching(self, goals: Iterable[Planned], checks: Iterable[Path] = ()) -> list[str]:
        """Return what Snakemake must make for these jobs' files to be up to date.

        If they are, it is their record alone, so that a copy of the study's folder needs neither drafts nor the cache.
        """
        progression, goals = self._progression, list(goals)
        if all(progression.may_rest(goal.id) and progression.is_current(goal.id) for goal in goals):
            return [ancient(str(self._graph.folder / RECORD / f"{goal.entry}.json")) for goal in goals]
        return [*map(str, checks), *(str(goal.draft) for goal in goals)]

    def for_study(self, wildcards: Any) -> list[str]:
        return [*self._reaching(self.publishers, self._disk_check), *map(str, self._dumps)]

    def for_name(self, target: str) -> InputFunction:
        return lambda wildcards: self._reaching(self.named[target])

    def for_file(self, wildcards: Any) -> list[str]:
        """Which figures a job draws is not known before it has run, so any file in its folder may be one of them."""
        if wildcards.file == FILE:  # planning has written it
            return []
        file = self._graph.folder / wildcards.file
        planned = self._places.get(file) or self._places[file.parent]
        entry = read_entry(self._graph.folder, planned.entry)
        if file not in self._places and wildcards.file not in {*entry.files, *entry.beside}:
            has_rule = sum(rule.is_producer(str(file)) for rule in self._workflow.rules) > 1
            if has_rule or (file.exists() and entry.files) or self._progression.is_current(planned.id):
                return [f"(probeline writes no {file})"]
        return self._reaching([planned])
