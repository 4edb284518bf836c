"""Jobs, their paths, and the files through which a rule hands one to its script."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from probeline.files import SCRATCH, digest, slug
from probeline.plan.fingerprints import Fingerprints

STAMPS = SCRATCH / "stamps"

# Where each rule writes. The rules take their outputs from here.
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
    stamp: Path | None
    """For a job with fixed output paths: an input that holds its key, and so is rewritten when that changes."""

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

    A study's tables, figures and report have fixed paths, and take a stamp with their key as an input.
    """

    def __init__(self, study: str, scripts: Path) -> None:
        self.fingerprints = Fingerprints(SCRATCH / "fingerprints.json")
        self.jobs: dict[tuple[str, str], Job] = {}
        self._study, self._scripts = study, scripts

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
        cached = all("{study}" not in path for path in OUTPUTS[rule].values())
        # A verified download is the same whatever code fetched it, and the overview always runs.
        code = (
            None
            if rule in ("download", "overview")
            else self.fingerprints.code(self._scripts / f"{rule}.py", *implementations)
        )
        key = digest([inputs, settings, code, None if cached else self._study])
        name = f"{slug(*title)}-{key}" if cached and OUTPUTS[rule] else str(title[0])
        outputs = {role: path.format(study=self._study, name=name) for role, path in OUTPUTS[rule].items()}
        stamp = None if cached else STAMPS / self._study / f"{rule}-{name}"
        self.jobs.setdefault((rule, name), Job(rule, name, key, inputs, outputs, settings, context or {}, stamp))
        return outputs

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
            return sorted({*paths_in(job.inputs), *([write_if_changed(job.stamp, job.key)] if job.stamp else [])})

        return of

    def job_file(self, rule: str) -> Callable[[Any], str]:
        """The rule's params function."""

        def of(wildcards: Any) -> str:
            if (job := self.job(rule, wildcards)) is None:
                return ""
            parts = ("inputs", "outputs", "settings", "context")
            return write_if_changed(job.file, json.dumps({part: getattr(job, part) for part in parts}))

        return of


def write_if_changed(file: Path, text: str) -> str:
    """Leaves the file and its time stamp alone if it holds `text` already."""
    if not file.is_file() or file.read_text() != text:
        file.parent.mkdir(parents=True, exist_ok=True)
        # Not atomic(), whose fixed temporary name two planners could share.
        partial = file.with_suffix(f".{os.getpid()}")
        partial.write_text(text)
        partial.replace(file)
    return str(file)
