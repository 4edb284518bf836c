"""What every script does around its one library call: read the job file, record provenance, report errors."""

import errno
import json
import platform
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from probeline.errors import ProbelineError, concerning
from probeline.files import sha256

_PACKAGES = ("probeline", "torch", "transformers", "tokenizers", "numpy", "scipy", "h5py")


@dataclass(frozen=True)
class Job:
    inputs: dict[str, Any]
    outputs: dict[str, Path]
    settings: dict[str, Any]
    context: dict[str, Any]

    @property
    def provenance(self) -> dict[str, Any]:
        versions = {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
        return {"settings": self.settings, "inputs": _checksums(self.inputs), "versions": versions}

    def data_files(self) -> tuple[list[tuple[Path, str]], str | None]:
        """A dataset's files with their names for messages, and the checksum if there is just one."""
        paths = self.inputs.get("archive") or self.inputs.get("files") or [Path(self.context["path"])]
        checksum = sha256(paths[0]) if len(paths) == 1 else None  # those of several are in the provenance
        if self.settings.get("sha256", checksum) != checksum:
            raise ProbelineError(f"{self.context['shown'][0]} changed while the study was running. Run it again.")
        return list(zip(paths, self.context["shown"], strict=True)), checksum


def _as_paths(nested: Any) -> Any:
    if isinstance(nested, dict):
        return {key: _as_paths(part) for key, part in nested.items()}
    return Path(nested) if isinstance(nested, str) else [_as_paths(part) for part in nested]


def _checksums(nested: Any) -> dict[str, str]:
    if isinstance(nested, Path):
        # A folder is known by its index, which holds the checksums of what it was made from.
        return {nested.as_posix(): sha256(min(nested.glob("index.*"), default=nested))}
    parts = nested.values() if isinstance(nested, dict) else nested
    return {path: checksum for part in parts for path, checksum in _checksums(part).items()}


def run(main: Callable[[Job], None]) -> None:
    """Call `main` as `script JOB_FILE LOG`. A failure's message goes beside the job file, for the Snakefile."""
    file, log = map(Path, sys.argv[1:])
    content = json.loads(file.read_bytes())
    job = Job(_as_paths(content["inputs"]), _as_paths(content["outputs"]), content["settings"], content["context"])
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text(json.dumps(content, indent=1) + "\n")
    start = time.perf_counter()
    try:
        with concerning(subject) if (subject := job.context.get("subject")) else nullcontext():
            main(job)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        file.with_suffix(".error").write_text(f"error: {_message(error, log)}")
        with log.open("a") as lines:
            traceback.print_exc(file=lines)
        sys.exit(1)
    with log.open("a") as lines:
        print(f"Done in {time.perf_counter() - start:.1f} s.", file=lines)


def _message(error: Exception, log: Path) -> str:
    if isinstance(error, ProbelineError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the disk that holds results/ is full. Free some space and run again; finished jobs are kept."
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return "a job ran out of memory. Lower `compute.batch_tokens` or the dataset's `max_tokens`."
    return f"a job failed unexpectedly ({type(error).__name__}: {error}). The traceback is in {log}."
