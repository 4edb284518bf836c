"""Refuse a family whose members could not share one model with random weights."""

from probeline.errors import ProbelineError
from probeline.jobs.model_jobs import TwinCheck
from probeline.store.records import read_json

_SHARED = ("architecture", "depth", "width", "parameters", "tokenizer")


def check_twins(job: TwinCheck) -> None:
    (first, shared), *others = ((name, dict(read_json(path, "manifest"))) for name, path in job.manifest.items())
    for name, manifest in others:
        if differing := [key for key in _SHARED if manifest.get(key) != shared.get(key)]:
            raise ProbelineError(
                f"'{first}' and '{name}' differ in their {differing[0]}, and a family has one baseline with random "
                "weights. List them as models of their own, or write `random_model: false`."
            )
