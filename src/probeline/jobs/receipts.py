"""What lets a dump grow: the list of the layers that it was asked for, and the recipe by which it is made."""

import json
from contextlib import suppress
from pathlib import Path

from probeline.files import write_if_changed
from probeline.jobs.job import PackedJob
from probeline.jobs.model_jobs import DumpJob
from probeline.sites import Layer


def _recipe_of(dump: Path) -> Path:
    """It lies outside the dumps' folder, which users delete to get the disk back."""
    return dump.parent.parent / "recipes" / f"{dump.name}.json"


def missing_layers(job: DumpJob) -> list[Layer]:
    """Return the job's layers that the dump is not known to hold."""
    with suppress(OSError, ValueError):
        held = json.loads(job.receipt.read_bytes()) if (job.output / "index.h5").is_file() else []
        return [layer for layer in job.layers if layer not in held]
    return job.layers


def write_receipt(job: DumpJob, held: list[Layer]) -> None:
    """`held` has every way in which a config can name the dump's layers: a plan does not know a model's depth."""
    write_if_changed(_recipe_of(job.output), PackedJob.of(job).model_dump_json())
    write_if_changed(job.receipt, json.dumps(sorted({*job.layers, *held}, key=str)))


def recipe_for(dump: Path) -> DumpJob | None:
    """Return the job that made a dump. Its paths start from the study's working directory."""
    with suppress(FileNotFoundError):
        return PackedJob.model_validate_json(_recipe_of(dump).read_bytes()).unpack()
    return None
