"""Jobs, their paths, and the files through which a rule hands one to its script."""

import json
import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from probeline.errors import ProbelineError
from probeline.files import SCRATCH, digest, slug, write_if_changed
from probeline.limits import JOBS
from probeline.plan.fingerprints import Fingerprints
from probeline.written import DRAFT_KEY, entry_name, is_current

STAMPS = SCRATCH / "stamps"

# Snakemake deletes a job's outputs before it runs. So a rule that writes into the study's folder, where users keep
# files too, has a draft folder as its output, and its job publishes the draft.
DRAFTS = {
    rule: f"{SCRATCH}/drafts/{{study}}/{rule}/{'report' if rule == 'report' else '{name}'}"
    for rule in ("table", "figures", "exhibit_table", "exhibit_figure", "report")
}

# Where each rule's results are. The other rules take their outputs from here.
OUTPUTS = {
    "download": {"file": "results/cache/downloads/{name}"},
    "export": {"file": "results/cache/exports/{name}.jsonl"},
    "parse": {
        "text": "results/cache/data/{name}.text.json",
        "labels": "results/cache/data/{name}.labels.json",
    },
    "relabel": {"labels": "results/cache/relabelled/{name}.json"},
    "given_model": {"manifest": "results/cache/given/models/{name}.json"},
    "given_activations": {"dump": "results/cache/given/activations/{name}"},
    "model": {"manifest": "results/cache/models/{name}.json"},
    "items": {"items": "results/cache/items/{name}.json"},
    "train": {"folder": "results/cache/trained/{name}"},
    "check": {"check": "results/cache/checks/{name}.json"},
    "activations": {"dump": "results/cache/activations/{name}"},
    "activations_part": {"dump": "results/cache/parts/{name}"},
    "probe": {"probe": "results/cache/probes/{name}.h5"},
    "eraser": {"eraser": "results/cache/erasers/{name}.h5"},
    "scrubbing": {"eraser": "results/cache/scrubbers/{name}.h5"},
    "intervention": {"behaviour": "results/cache/interventions/{name}.h5"},
    "diagnostic": {"scores": "results/cache/diagnostics/{name}.h5"},
    "yardstick": {"loss": "results/cache/losses/{name}.h5"},
    "table": {"table": "results/{study}/tables/{name}.tsv", "folder": "results/{study}/tables/{name}"},
    "figures": {"folder": "results/{study}/figures/{name}"},
    "exhibit_table": {"tsv": "results/{study}/exhibits/{name}.tsv", "tex": "results/{study}/exhibits/{name}.tex"},
    "exhibit_figure": {
        "pdf": "results/{study}/exhibits/{name}.pdf",
        "png": "results/{study}/exhibits/{name}.png",
        "data": "results/{study}/exhibits/{name}.data.tsv",
    },
    "report": {
        "page": "results/{study}/report.html",
        "latex": "results/{study}/latex",
        "outline": "results/{study}/tables/study.json",
    },
    "overview": {},
}


@dataclass(frozen=True)
class Job:
    rule: str
    name: str
    key: str
    """A hash of the inputs' paths, the settings and the code."""
    inputs: dict[str, Any]
    """Paths, nested in any way."""
    outputs: dict[str, str]
    settings: dict[str, Any]
    context: dict[str, Any]
    """What the script needs that does not shape its result."""
    draft: str | None
    """For a job that writes into the study's folder: the folder where it writes first."""

    @property
    def entry(self) -> str:
        """Its name in the record of written files."""
        return entry_name(self.rule, self.name)

    @property
    def file(self) -> Path:
        return SCRATCH / "jobs" / f"{self.rule}-{digest([self.name, self.key])}.json"


def paths_in(nested: Any) -> Iterator[str]:
    if isinstance(nested, str):
        yield nested
    else:
        for part in nested.values() if isinstance(nested, dict) else nested:
            yield from paths_in(part)


class Graph:
    """A cached job's path holds its key, so it reruns exactly when what it is made of changes.

    A study's tables, figures and report have fixed paths. Their jobs take a stamp as an input, which is new unless the
    record of written files shows that job's key and all its files whole.
    """

    def __init__(self, study: str, scripts: Path, main: bool = True) -> None:
        """`main` is False within a cluster's job, which leaves the stamps alone."""
        self.fingerprints = Fingerprints(SCRATCH / "fingerprints.json")
        self.jobs: dict[tuple[str, str], Job] = {}
        self.folder = Path("results", study)
        self._study, self._scripts, self._main = study, scripts, main
        self._publishers: dict[str, Job] = {}
        self._stamp = cache(self._set_stamp)

    def add(
        self,
        rule: str,
        title: Sequence[object],
        inputs: dict[str, Any],
        settings: dict[str, Any],
        context: dict[str, Any] | None = None,
        implementations: Sequence[str] = (),
    ) -> dict[str, str]:
        """Plan a job, unless an equal one is planned, and return its outputs."""
        cached = rule not in DRAFTS
        # A verified download is the same whatever code fetched it, and the overview always runs.
        code = (
            None
            if rule in ("download", "overview")
            else self.fingerprints.code(self._scripts / f"{rule}.py", *implementations)
        )
        key = digest([inputs, settings, code, None if cached else [self._study, self._keys_before(inputs)]])
        name = f"{slug(*title)}-{key}" if cached and OUTPUTS[rule] else str(title[0])
        outputs = {role: path.format(study=self._study, name=name) for role, path in OUTPUTS[rule].items()}
        if len(self.jobs) >= JOBS:  # counts that are each allowed can still multiply
            raise ProbelineError(
                f"this study has over {JOBS:,} jobs. Lower `probe_seeds`, or name fewer seeds, checkpoints, "
                "properties or layers."
            )
        draft = None if cached else DRAFTS[rule].format(study=self._study, name=name)
        job = self.jobs.setdefault((rule, name), Job(rule, name, key, inputs, outputs, settings, context or {}, draft))
        self._publishers |= dict.fromkeys(outputs.values() if draft else (), job)
        return outputs

    def _published_inputs(self, inputs: dict[str, Any]) -> list[Job]:
        return [self._publishers[path] for path in paths_in(inputs) if path in self._publishers]

    def _keys_before(self, inputs: dict[str, Any]) -> list[str]:
        """A fixed path does not tell what it was made from."""
        return sorted({job.key for job in self._published_inputs(inputs)})

    def draft_of(self, path: str) -> str:
        """What Snakemake must make for `path` to be there."""
        return str(self._publishers[path].draft) if path in self._publishers else path

    def check(
        self,
        procedure: str,
        title: Sequence[object],
        inputs: dict[str, Any],
        settings: dict[str, Any],
        context: dict[str, Any],
    ) -> str:
        """A light job that calls `module:function`, which refuses what does not fit."""
        return self.add("check", title, inputs, settings | {"procedure": procedure}, context, [procedure])["check"]

    def job(self, rule: str, wildcards: Any) -> Job | None:
        """A rule with one job has no `name` wildcard."""
        return self.jobs.get((rule, getattr(wildcards, "name", rule)))

    def inputs(self, rule: str) -> Callable[[Any], list[str]]:
        """The rule's input function."""

        def of(wildcards: Any) -> list[str]:
            if (job := self.job(rule, wildcards)) is None:
                return [f"(no such {rule} job in this study)"]
            return sorted(
                {*map(self.draft_of, paths_in(job.inputs)), *([self._stamp(rule, job.name)] if job.draft else [])}
            )

        return of

    def _set_stamp(self, rule: str, name: str) -> str:
        """Snakemake does not miss a file that is no target, but it always follows an input that is newer."""
        job, stamp = self.jobs[rule, name], STAMPS / self._study / f"{rule}-{name}"
        if self._main:
            drafted = Path(str(job.draft), DRAFT_KEY)
            is_done = is_current(self.folder, job.entry, job.key, self.fingerprints.content)
            is_done &= not drafted.is_file() or drafted.read_text() == job.key
            if not (is_done and stamp.is_file()):
                write_if_changed(stamp, uuid.uuid4().hex)
            if is_done:
                os.utime(stamp, (1, 1))
        return str(stamp)

    def job_file(self, rule: str) -> Callable[[Any], str]:
        """The rule's params function."""

        def of(wildcards: Any) -> str:
            if (job := self.job(rule, wildcards)) is None:
                return ""
            content = {part: getattr(job, part) for part in ("inputs", "outputs", "settings", "context")}
            return write_if_changed(job.file, json.dumps(content | (self._drafting(job) if job.draft else {})))

        return of

    def _drafting(self, job: Job) -> dict[str, Any]:
        """A draft is laid out as the study's folder. The report embeds the drafts' figures, which nobody has edited."""

        def in_draft(path: str) -> str:
            return str(self.draft_of(path) / Path(path).relative_to(self.folder))

        reads = sorted({other.entry for other in self._published_inputs(job.inputs) if other.rule == "table"})
        inputs = job.inputs
        if job.rule == "report":
            inputs = {name: files | {"figures": in_draft(files["figures"])} for name, files in inputs.items()}
        return {
            "inputs": inputs,
            "outputs": {role: in_draft(path) for role, path in job.outputs.items()},
            "publication": {"draft": job.draft, "folder": str(self.folder), "name": job.entry, "key": job.key}
            | {"reads": reads},
        }
