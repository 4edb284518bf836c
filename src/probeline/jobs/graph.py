"""A study's jobs with their keys and paths, and the files through which a rule hands one to its script."""

import json
import os
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from probeline.errors import ProbelineError
from probeline.files import SCRATCH, digest, slug, write_if_changed
from probeline.jobs.fingerprints import Fingerprints
from probeline.jobs.job import Job, PackedJob
from probeline.limits import JOBS
from probeline.store.written import DRAFT_KEY, entry_name, is_current

STAMPS = SCRATCH / "stamps"
J = TypeVar("J", bound=Job)


@dataclass(frozen=True)
class Planned:
    job: Job
    name: str
    """The rule's `name` wildcard."""
    key: str
    """A hash of the inputs' paths, the settings and the code."""
    draft: Path | None
    """The folder in which a job that publishes writes first.

    Snakemake deletes a job's outputs before it runs, and users keep files of their own in the study's folder, so the
    draft is all that Snakemake knows of.
    """

    @property
    def entry(self) -> str:
        """The job's name in the record of written files."""
        return entry_name(self.job.rule, self.name)

    @property
    def file(self) -> Path:
        return SCRATCH / "jobs" / f"{self.job.rule}-{digest([self.name, self.key])}.json"


class Graph:
    """The planned jobs of a study.

    A cached job's path holds its key, so it reruns exactly when what it is made of changes.

    A study's tables, figures and report have fixed paths. Their jobs take a stamp as an input, which is new unless the
    record of written files shows that job's key and all its files whole.
    """

    def __init__(self, study: str, scripts: Path, main: bool = True) -> None:
        """`main` is False within a cluster's job, which leaves the stamps alone."""
        self.fingerprints = Fingerprints(SCRATCH / "fingerprints.json")
        self.planned: dict[tuple[str, str], Planned] = {}
        """The planned jobs, by rule and name."""
        self.folder = Path("results", study)
        self._study, self._scripts, self._main = study, scripts, main
        self._publishers: dict[Path, Planned] = {}
        self._stamp = cache(self._set_stamp)

    def add(self, job: J, *title: object) -> J:
        """Plan a job, unless an equal one is planned. Return it with its outputs."""
        if len(self.planned) >= JOBS:  # counts that are each allowed can still multiply
            raise ProbelineError(
                f"this study has over {JOBS:,} jobs. Lower `probe_seeds`, or name fewer seeds, checkpoints, "
                "properties or layers."
            )
        checksums = [method.checksum(self.fingerprints.content) for method in job.methods]
        key = self._key_of(job := job.model_copy(update={"checksums": checksums}))
        name = f"{slug(*title)}-{key}" if job.writes and not job.publishes else str(title[0])
        job = job.model_copy(
            update={"outputs": tuple(Path(path.format(study=self._study, name=name)) for path in job.writes)}
        )
        draft = SCRATCH / "drafts" / self._study / job.rule / name if job.publishes else None
        planned = self.planned.setdefault((job.rule, name), Planned(job, name, key, draft))
        for output in job.outputs if draft else ():
            self._publishers[output] = planned
            self._publishers[self.in_draft(output)] = planned
        return job

    def _key_of(self, job: Job) -> str:
        # A verified download is the same whatever code fetched it, and a job without outputs always runs.
        is_code_idle = job.rule == "download" or not job.writes
        code = None if is_code_idle else self.fingerprints.code(self._scripts / f"{job.rule}.py", *job.code)
        # A fixed path does not tell what it was made from.
        earlier = [self._study, sorted({other.key for other in self._published_inputs(job)})] if job.publishes else None
        return digest([type(job).__name__, job.as_json("input"), job.as_json("setting"), code, earlier])

    def jobs(self, kind: type[J]) -> list[J]:
        return [planned.job for planned in self.planned.values() if isinstance(planned.job, kind)]

    def change(self, planned: Planned, **fields: object) -> None:
        """Give a job other values of fields that its result does not depend on. Its key stays."""
        self.planned[planned.job.rule, planned.name] = replace(planned, job=planned.job.model_copy(update=fields))

    def _published_inputs(self, job: Job) -> list[Planned]:
        return [self._publishers[path] for path in job.input_paths() if path in self._publishers]

    def draft_of(self, path: Path) -> Path:
        """Return the draft that Snakemake must make for `path` to exist."""
        return self._publishers[path].draft or path if path in self._publishers else path

    def in_draft(self, path: Path) -> Path:
        """The copy of a published file that nobody has edited. A draft is laid out as the study's folder is."""
        return self.draft_of(path) / path.relative_to(self.folder)

    def find(self, rule: str, wildcards: Any) -> Planned | None:
        """Find the planned job for a rule's wildcards. A rule with a single job has no `name` wildcard."""
        return self.planned.get((rule, getattr(wildcards, "name", rule)))

    def input(self, rule: str, field: str) -> Callable[[Any], list[str]]:
        """Make a rule's `input:` function.

        It gives the paths in the job's `field`, or none if the job has no such field.
        """

        def paths(wildcards: Any) -> list[str]:
            if (planned := self.find(rule, wildcards)) is None:
                return [f"(no such {rule} job in this study)"]
            return sorted({str(self.draft_of(path)) for path in planned.job.input_paths(field)})

        return paths

    def stamp(self, rule: str) -> Callable[[Any], list[str]]:
        """Make the `input:` function that gives the stamp of a rule that publishes."""
        return lambda wildcards: [self._stamp(rule, found.name)] if (found := self.find(rule, wildcards)) else []

    def _set_stamp(self, rule: str, name: str) -> str:
        """Renew the job's stamp unless its files are up to date, and return the stamp's path.

        Snakemake does not notice a missing file that is not a target, but it always reruns a job whose input is newer.
        """
        planned, stamp = self.planned[rule, name], STAMPS / self._study / f"{rule}-{name}"
        if self._main:
            drafted = Path(str(planned.draft), DRAFT_KEY)
            is_done = is_current(self.folder, planned.entry, planned.key, self.fingerprints.content)
            is_done &= not drafted.is_file() or drafted.read_text() == planned.key
            if not (is_done and stamp.is_file()):
                write_if_changed(stamp, uuid.uuid4().hex)
            if is_done:
                os.utime(stamp, (1, 1))
        return str(stamp)

    def job_file(self, rule: str) -> Callable[[Any], str]:
        """Make a rule's `params:` function, which writes the file that the script reads."""
        return lambda wildcards: self._write(found) if (found := self.find(rule, wildcards)) else ""

    def _write(self, planned: Planned) -> str:
        job = planned.job
        content: dict[str, object] = {"code": job.code}
        if planned.draft:
            reads = sorted({other.entry for other in self._published_inputs(job) if other.job.rule == "table"})
            places = {"draft": str(planned.draft), "folder": str(self.folder)}
            content["publication"] = places | {"name": planned.entry, "key": planned.key, "reads": reads}
            job = job.model_copy(update={"outputs": tuple(map(self.in_draft, job.outputs))})
        return write_if_changed(planned.file, json.dumps(content | PackedJob.of(job).model_dump()))
