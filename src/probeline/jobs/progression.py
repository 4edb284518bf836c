"""Which of a study's jobs are done, and the file through which Snakemake is handed each of the others.

Keys alone decide what reruns. A job that is done gets no such file, so Snakemake takes its output as a given, and asks
neither for time stamps nor for its inputs, which may have been deleted.
"""

import json
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from snakemake.io import ancient  # type: ignore[import-untyped]

from probeline.files import SCRATCH, digest, write_if_changed
from probeline.jobs.graph import Graph, Planned
from probeline.jobs.job import OnModel, PackedJob
from probeline.jobs.machine import is_forced
from probeline.jobs.model_jobs import ActivationsPartJob, DumpJob
from probeline.jobs.receipts import missing_layers
from probeline.jobs.sources import marker_of
from probeline.store.written import DRAFT_KEY, is_current

Id = tuple[str, str]
InputFunction = Callable[[Any], list[str]]


class Progression:
    """Its answers are kept, so ask only when the cache has been mended. Snakemake does, when it builds its graph."""

    def __init__(self, graph: Graph, workflow: Any) -> None:
        self._graph, self._workflow = graph, workflow
        self.is_current, self.is_done = cache(self._is_current), cache(self._is_done)
        self._is_forced, self._hand_over = cache(self._forced), cache(self._handed_over)

    def _is_current(self, id: Id) -> bool:
        """Whether a job's files in the study's folder, and those that they were made from, are whole and up to date."""
        graph, planned = self._graph, self._graph.planned[id]
        return is_current(graph.folder, planned.entry, planned.key, graph.fingerprints.content) and all(
            self.is_current(maker.id) for maker in graph.makers_of(planned.job) if maker.draft
        )

    def _is_done(self, id: Id) -> bool:
        planned = self._graph.planned[id]
        if planned.draft:
            with suppress(FileNotFoundError):
                earlier = (self.is_done(maker.id) for maker in self._graph.makers_of(planned.job) if maker.draft)
                return (planned.draft / DRAFT_KEY).read_text() == planned.key and self.is_current(id) and all(earlier)
            return False
        if planned.receipt and isinstance(planned.job, DumpJob):
            return not missing_layers(planned.job)
        return bool(planned.products) and all(map(Path.exists, planned.products))

    def needed_for(self, goals: Iterable[Planned]) -> dict[Id, Planned]:
        """Return the jobs that must run to reach these goals."""
        needed, waiting = dict[Id, Planned](), list(goals)
        while waiting:
            if (planned := waiting.pop()).id not in needed and not self.is_done(planned.id):
                needed[planned.id] = planned
                waiting += self._graph.makers_of(planned.job)
                if isinstance(planned.job, OnModel):  # it loads the weights behind the manifest, which may be gone
                    waiting += self._graph.makers_of(self._graph.maker(planned.job.manifest).job)
        return needed

    @property
    def _is_running(self) -> bool:
        """False in a cluster's job, and when Snakemake only describes the workflow, as with `--dag` or `--report`."""
        return self._workflow.is_main_process and getattr(self._workflow, "executor_plugin", None) is not None

    def _forced(self, id: Id) -> bool:
        """Whether the command line forces this job, or one that it follows."""
        settings, planned, workflow = self._workflow.dag_settings, self._graph.planned[id], self._workflow
        for name in (*settings.forcerun, *(settings.targets if settings.forcetargets else ())):
            rule = workflow.get_rule(name) if workflow.is_rule(name) else None
            if any(rule.is_producer(str(path)) if rule else Path(name) == path for path in planned.products):
                return True
        return settings.forceall or any(self._is_forced(maker.id) for maker in self._graph.makers_of(planned.job))

    def forced_by_rule(self) -> list[Planned]:
        """Return the jobs that `--forceall` or a rule's name forces. This can be asked before the rules are read."""
        forces, forced = cache(is_forced), dict[Id, Planned]()
        for id, planned in self._graph.planned.items():  # a job is planned after those that it follows
            follows = any(maker.id in forced for maker in self._graph.makers_of(planned.job))
            if forces(planned.job.rule) or follows:
                forced[id] = planned
        return list(forced.values())

    def may_rest(self, id: Id) -> bool:
        """Whether Snakemake can leave the job out, if its results are there."""
        return self._is_running and not self._is_forced(id)

    def _is_settled(self, planned: Planned) -> bool:
        return self._workflow.is_main_process and self.is_done(planned.id) and not self._is_forced(planned.id)

    def input(self, rule: str, field: str) -> InputFunction:
        """Make a rule's `input:` function. It gives the paths in the job's `field`, if the job has such a field."""

        def paths(wildcards: Any) -> list[str]:
            planned = self._graph.find(rule, wildcards)
            found = planned.job.input_paths(field) if planned else []
            products = sorted({str(self._graph.product_for(path)) for path in found})
            return list(map(ancient, products)) if planned and self._is_settled(planned) else products

        return paths

    def job_file(self, rule: str) -> InputFunction:
        """Make the `input:` function that writes the file which the rule's script reads."""
        return lambda wildcards: [
            self._hand_over(planned.id)
            if (planned := self._graph.find(rule, wildcards))
            else f"(no such {rule} job in this study)"
        ]

    def _handed_over(self, id: Id) -> str:
        planned, job = self._graph.planned[id], self._graph.planned[id].job
        # Another study's job with the same key may read other files, or dump other layers.
        name = digest([planned.name, planned.key, job.as_json("input"), job.layers if isinstance(job, DumpJob) else []])
        file, is_settled = SCRATCH / "jobs" / f"{job.rule}-{name}.json", self._is_settled(planned)
        # Snakemake must know the job of a target, and that of a dump's part, which it removes in the end.
        is_named = any(str(path) in self._workflow.dag_settings.targets for path in planned.products)
        if is_settled and self._is_running and not is_named and not isinstance(job, ActivationsPartJob):
            return "(done)"
        if self._workflow.is_main_process or not file.is_file():
            write_if_changed(file, json.dumps(self._content(planned, is_settled)))
            self._workflow.iocache.exists_local[str(file)] = True  # Snakemake may have listed the folder already
        return ancient(str(file)) if is_settled else str(file)

    def _content(self, planned: Planned, is_settled: bool) -> dict[str, object]:
        job, graph = planned.job, self._graph
        content: dict[str, object] = {"code": job.code}
        if not is_settled and any(map(Path.exists, planned.products)):
            # The outputs are there but outdated, and a new input tells Snakemake so.
            content["stamp"] = uuid.uuid4().hex
        if planned.receipt and self._workflow.is_main_process and self._is_forced(planned.id):
            content["afresh"] = True
        if not job.is_repeatable:
            content["marker"] = str(marker_of(planned.key))
        if planned.draft:
            reads = sorted(maker.entry for maker in graph.makers_of(job) if maker.job.rule == "table")
            places = {"draft": str(planned.draft), "folder": str(graph.folder)}
            content["publication"] = places | {"name": planned.entry, "key": planned.key, "reads": reads}
            job = job.model_copy(update={"outputs": tuple(map(graph.in_draft, job.outputs))})
        return content | PackedJob.of(job).model_dump()
