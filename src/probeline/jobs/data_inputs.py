"""Find the data files that a job is given, and test that they are the files that it was planned for."""

from pathlib import Path

from probeline.corpus.annotation import Origin
from probeline.errors import ProbelineError
from probeline.files import sha256
from probeline.jobs.data_jobs import OnFiles


def files_of(job: OnFiles) -> tuple[list[tuple[Path, str]], Origin]:
    """Return each file with its name for messages, and the checksums to store."""
    paths = job.input_paths("files") or [Path(path).expanduser() for path in job.shown]
    found = [sha256(path) for path in paths]
    for name, now, planned in zip(job.shown, found, job.sha256 or found, strict=True):
        if now != planned:
            raise ProbelineError(f"{name} changed while the study was running. Run it again.")
    origin = Origin(sha256=found[0] if len(found) == 1 else None, checksums=dict(zip(job.shown, found, strict=True)))
    return list(zip(paths, job.shown, strict=True)), origin
