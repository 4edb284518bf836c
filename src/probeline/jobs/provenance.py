"""What a result records of how it was made."""

import platform
from importlib.metadata import version

from probeline.files import sha256
from probeline.jobs.devices import used_device
from probeline.jobs.job import Job
from probeline.store.contents import Provenance

_PACKAGES = ("probeline", "torch", "transformers", "tokenizers", "numpy", "scipy", "h5py")


def provenance_of(job: Job) -> Provenance:
    """Return the job's provenance. Call this only after the job has chosen its device."""
    # A folder is known by its index, which holds the checksums of what it was made from.
    files = {path: min(path.glob("index.*"), default=path) for path in job.input_paths()}
    return {
        "about": job.about,
        "settings": job.as_json("setting"),
        "inputs": {path.as_posix(): sha256(file) for path, file in files.items() if file.is_file()},
        "files": job.as_json("input"),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
        "device": used_device(),
    }
