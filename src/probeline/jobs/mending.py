"""Find the cached results that are damaged, before Snakemake decides what to make."""

import json
from collections.abc import Iterator
from pathlib import Path

from probeline.jobs.data_jobs import DownloadJob
from probeline.jobs.fingerprints import Fingerprints
from probeline.jobs.graph import Graph
from probeline.jobs.job import Job
from probeline.jobs.model_jobs import DumpJob, ModelJob, TrainJob


def damaged_outputs(graph: Graph) -> Iterator[Path]:
    """Find the damaged outputs.

    A file is read once, and again whenever its size or one of its times has changed.
    """
    for job in graph.jobs(Job):
        for output in () if job.publishes else job.outputs:
            if output.exists() and _is_damaged(job, output, graph.fingerprints):
                yield output
            elif output.exists() and isinstance(job, ModelJob) and job.trained:
                # Only the manifest has a checkpoint's checksums. An absent one may have been pruned on purpose.
                checksums = json.loads(output.read_bytes())["files"]
                files = (file for name in checksums if (file := Path(job.path, name)).is_file())
                if any(graph.fingerprints.content(file) != checksums[file.name] for file in files):
                    yield job.trained


def _is_damaged(job: Job, output: Path, fingerprints: Fingerprints) -> bool:
    if isinstance(job, DownloadJob):
        return bool(job.sha256) and fingerprints.content(output) != job.sha256
    files = [output] if output.is_file() else []
    if isinstance(job, TrainJob):
        files = [output / "index.json", *output.glob("*/*.safetensors")]
    elif isinstance(job, DumpJob) and (shards := sorted(output.glob("shard-*.h5"))) + [*output.glob("index.h5")]:
        if not (index := output / "index.h5").is_file() or fingerprints.remembered(output, _of_dump):
            return True
        # A dump is too large to read for nothing. Whatever reads a shard checks its rows, so it is read here only if
        # it was touched after the dump was finished.
        files = [index, *(shard for shard in shards if shard.stat().st_ctime_ns > index.stat().st_ctime_ns)]
    return any(fingerprints.remembered(file, _of_file) for file in files if file.is_file())


def _of_file(file: Path) -> str:
    from probeline.store.damage import damage_of_file  # which imports h5py

    return damage_of_file(file)


def _of_dump(folder: Path) -> str:
    from probeline.store.damage import damage_of_dump

    return damage_of_dump(folder)
