"""Give a dump the layers that it lacks, in a study's run or when `Results.rows` asks for one."""

from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import TypeVar

from probeline.errors import ProbelineError
from probeline.files import CACHE
from probeline.jobs.model_jobs import DumpJob, ExtractionJob, GivenActivationsJob
from probeline.jobs.receipts import recipe_for, write_receipt
from probeline.jobs.recovery import alone_with
from probeline.sites import HEAD, Layer, names_within, resolve_layers
from probeline.store.contents import Manifest
from probeline.store.dump import layers_held
from probeline.store.records import read_json

D = TypeVar("D", bound=DumpJob)


def dumped_layers(manifest: Manifest, layers: list[Layer], rows: str) -> list[str]:
    """Resolve `layers`, and leave out a `head` that has no rows of this kind."""
    has_head = manifest["head"] and (rows == "sentence" or not manifest["classes"])
    return [name for name in resolve_layers(layers, manifest) if name != HEAD or has_head]


def grow(job: D, write: Callable[[D, list[str]], None]) -> None:
    """Call `write` with those of the job's layers that its dump lacks."""
    manifest = read_json(job.manifest, "manifest")
    with alone_with(job.output):
        held = layers_held(job.output)
        if missing := [name for name in dumped_layers(manifest, job.layers, job.rows.rows) if name not in held]:
            write(job, missing)
        held = layers_held(job.output)
        is_head_held = {*dumped_layers(manifest, [HEAD], job.rows.rows)} <= {*held}
        write_receipt(job, names_within(held, manifest) + [HEAD] * is_head_held)


def supply(dump: Path, layer: Layer) -> None:
    """Add a layer to the dump at this absolute path, if its recipe is there. The dump itself may have been deleted."""
    if (job := recipe_for(dump)) is None:
        return
    with chdir(dump.parents[len(job.output.parts) - 1]):
        if job.output.resolve() != dump.resolve():
            raise ProbelineError(f"{dump} lacks layer {layer}. To have it made, name the folder `results` again.")
        if (
            isinstance(job, ExtractionJob)
            and Path(job.model_path).is_relative_to(CACHE)
            and not Path(job.model_path).is_dir()
        ):
            raise ProbelineError(
                f"{dump} lacks layer {layer}, and the trained model {job.model_path} is gone. Put it back, or add the "
                "layer to the model's `layers` and run the study, which trains it again."
            )
        if isinstance(job, ExtractionJob):
            from probeline.jobs.dumping import dump as write  # which imports transformers

            compute = job.compute.model_copy(update={"device": "auto"})
            job = job.model_copy(update={"layers": [layer], "parts": [], "compute": compute})
            grow(job, lambda job, layers: write(job, layers, compute.largest_shard_mb))
        elif isinstance(job, GivenActivationsJob):
            from probeline.jobs.copying import copy

            grow(job.model_copy(update={"layers": [layer]}), copy)
