"""A study's jobs, with their keys and paths."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from probeline.errors import ProbelineError
from probeline.files import SCRATCH, digest, slug
from probeline.jobs.contents import Contents
from probeline.jobs.data_jobs import ParseJob, RelabelJob
from probeline.jobs.fingerprints import Fingerprints
from probeline.jobs.job import Job
from probeline.jobs.model_jobs import ActivationsPartJob, DumpJob
from probeline.limits import JOBS
from probeline.store.written import entry_name

J = TypeVar("J", bound=Job)


@dataclass(frozen=True)
class Planned:
    job: Job
    name: str
    """The rule's `name` wildcard."""
    key: str
    """A hash of what the job reads, of its settings, and of its code or the version of its step."""
    draft: Path | None
    """The folder in which a job that publishes writes first.

    Snakemake deletes a job's outputs before it runs, and users keep files of their own in the study's folder, so the
    draft is all that Snakemake knows of.
    """
    log: Path
    replaces: str | None
    """The key of an earlier result of the same job, which is lost and cannot be repeated."""

    @property
    def id(self) -> tuple[str, str]:
        return self.job.rule, self.name

    @property
    def entry(self) -> str:
        """The job's name in the record of written files."""
        return entry_name(self.job.rule, self.name)

    @property
    def receipt(self) -> Path | None:
        """The file that stands for a dump, which grows in place."""
        grows = isinstance(self.job, DumpJob) and not isinstance(self.job, ActivationsPartJob)
        return self.job.receipt if isinstance(self.job, DumpJob) and grows else None

    @property
    def products(self) -> tuple[Path, ...]:
        """The outputs as the job's rule has them."""
        return (stand_in,) if (stand_in := self.draft or self.receipt) else self.job.outputs


class Graph:
    """The planned jobs of a study. A cached job's path holds its key, so a change of its inputs gives a new path."""

    def __init__(self, study: str, scripts: Path, lost: Collection[str] = ()) -> None:
        """`lost` are the keys that must not serve again, since their results are gone and cannot be repeated."""
        self.fingerprints = Fingerprints(SCRATCH / "fingerprints.json")
        self.planned: dict[tuple[str, str], Planned] = {}
        """The planned jobs, by rule and name."""
        self.makers: dict[Path, tuple[str, str]] = {}
        """The rule and name of the job that writes each path."""
        self.uses: dict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
        """All that each job is `about`. Models or datasets with the same content share their jobs."""
        self.folder = Path("results", study)
        self._study, self._scripts, self._lost = study, scripts, lost
        self._contents = Contents(lambda path: (self.maker(path).job, self.maker(path).key), self.fingerprints)
        self._names = cache(_names_in)

    def add(self, job: J, *title: object) -> J:
        """Plan a job, unless an equal one is planned. Return it with its outputs."""
        if len(self.planned) >= JOBS:  # counts that are each allowed can still multiply
            raise ProbelineError(
                f"this study has over {JOBS:,} jobs. Lower `probe_seeds`, or name fewer seeds, checkpoints, "
                "properties or layers."
            )
        checksums = [method.checksum(self.fingerprints.content) for method in job.methods]
        key = self._key_of(job := job.model_copy(update={"checksums": checksums}))
        replaces = None
        while key in self._lost:
            key, replaces = digest([key, "again"]), key
        is_cached = job.writes and not job.publishes
        name = self._name_of(job, key, slug(*title)) if is_cached else str(title[0])
        job = job.model_copy(
            update={"outputs": tuple(Path(path.format(study=self._study, name=name)) for path in job.writes)}
        )
        draft = SCRATCH / "drafts" / self._study / job.rule / name if job.publishes else None
        log = Path("results/logs", "" if is_cached else self._study, job.rule if job.writes else "", f"{name}.log")
        planned = self.planned.setdefault((job.rule, name), Planned(job, name, key, draft, log, replaces))
        self.makers |= dict.fromkeys(job.outputs, planned.id)
        self.makers |= dict.fromkeys(map(self.in_draft, job.outputs if draft else ()), planned.id)
        if job.about not in self.uses[planned.id]:
            self.uses[planned.id].append(job.about)
        return job

    def _name_of(self, job: Job, key: str, title: str) -> str:
        """Name a cached job by its title, unless its result is there or planned under another."""
        names = self._names(Path(job.writes[0]).parent).setdefault(key, [f"{title}-{key}"])
        return f"{title}-{key}" if f"{title}-{key}" in names else names[0]

    def _key_of(self, job: Job) -> str:
        # A folder can be moved, and the config's paths into it be changed to match.
        settings = json.dumps(job.as_json("setting"), sort_keys=True).replace(json.dumps(f"{Path.cwd()}/")[:-1], '"')
        inputs = {field: self._identified(paths, job, field) for field, paths in job.as_json("input").items()}
        if job.version or not job.writes:  # a job without outputs always runs
            return digest([job.rule, job.version, inputs, settings])
        code = self.fingerprints.code(self._scripts / f"{job.rule}.py", *job.code, with_titles=job.publishes)
        names = [self._study, job.as_json("input")] if job.publishes else None  # a table names the files of its fits
        return digest([type(job).__name__, code, inputs, settings, names])

    def _identified(self, paths: Any, job: Job, field: str) -> Any:
        """Replace the paths in an input field by what they stand for, so that no name of a file enters a key."""
        if isinstance(paths, dict):
            return {name: self._identified(part, job, field) for name, part in paths.items()}
        if not isinstance(paths, str):
            return paths and [self._identified(part, job, field) for part in paths]
        maker = self.maker(path := Path(paths))
        if isinstance(maker.job, ParseJob | RelabelJob) and (extract := job.extract(field)):
            return self._contents.identity(path, extract, bool(job.version))
        return maker.key

    def maker(self, path: Path) -> Planned:
        return self.planned[self.makers[path]]

    def makers_of(self, job: Job) -> Iterator[Planned]:
        """Yield the jobs that make this one's inputs."""
        return (self.planned[id] for id in dict.fromkeys(self.makers[path] for path in job.input_paths()))

    def jobs(self, kind: type[J]) -> list[J]:
        return [planned.job for planned in self.planned.values() if isinstance(planned.job, kind)]

    def change(self, planned: Planned, **fields: object) -> None:
        """Give a job other values of fields that its result does not depend on. Its key stays."""
        self.planned[planned.id] = replace(planned, job=planned.job.model_copy(update=fields))

    def product_for(self, path: Path) -> Path:
        """Return the output that Snakemake must make for `path` to exist."""
        return (maker := self.maker(path)).draft or maker.receipt or path

    def in_draft(self, path: Path) -> Path:
        """The copy of a published file that nobody has edited. A draft is laid out as the study's folder is."""
        return self.product_for(path) / path.relative_to(self.folder)

    def find(self, rule: str, wildcards: Any) -> Planned | None:
        """Find the planned job for a rule's wildcards. A rule with a single job has no `name` wildcard."""
        return self.planned.get((rule, getattr(wildcards, "name", rule)))


def _names_in(folder: Path) -> dict[str, list[str]]:
    """Return the names of the results in a folder of the cache by their keys, with those of unfinished results."""
    names = defaultdict(list)
    for file in sorted(folder.glob("*")):
        if found := re.fullmatch(r"\.?(.+-([0-9a-f]{16}))(\..*)?", file.name):
            names[found[2]].append(found[1])
    return dict(names)
