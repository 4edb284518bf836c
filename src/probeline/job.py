"""What every script does around its one library call: read the job file, record provenance, report errors."""

import errno
import gc
import json
import os
import platform
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from probeline.errors import BatchTooLarge, ProbelineError, concerning
from probeline.files import sha256
from probeline.recovery import forget_sizes, record_sizes, sign_in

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
        files = json.loads(json.dumps(self.inputs, default=Path.as_posix))
        return {"settings": self.settings, "inputs": _checksums(self.inputs), "files": files, "versions": versions}

    def data_files(self) -> tuple[list[tuple[Path, str]], dict[str, Any]]:
        """The files with their names for messages; and their `checksums`, with `sha256` if there is just one."""
        paths = self.inputs.get("archive") or self.inputs.get("files")
        paths = paths or [Path(path).expanduser() for path in self.context["paths"]]
        names, found = self.context.get("shown") or self.context["paths"], list(map(sha256, paths))
        for name, now, planned in zip(names, found, self.settings.get("sha256", found), strict=True):
            if now != planned:
                raise ProbelineError(f"{name} changed while the study was running. Run it again.")
        checksums = {"sha256": found[0] if len(found) == 1 else None, "checksums": dict(zip(names, found, strict=True))}
        return list(zip(paths, names, strict=True)), checksums


def _as_paths(nested: Any) -> Any:
    if isinstance(nested, dict):
        return {key: _as_paths(part) for key, part in nested.items()}
    return Path(nested) if isinstance(nested, str) else [_as_paths(part) for part in nested]


def _checksums(nested: Any) -> dict[str, str]:
    if isinstance(nested, Path):
        # A folder is known by its index, which holds the checksums of what it was made from.
        file = min(nested.glob("index.*"), default=nested)
        return {nested.as_posix(): sha256(file)} if file.is_file() else {}
    parts = nested.values() if isinstance(nested, dict) else nested
    return {path: checksum for part in parts for path, checksum in _checksums(part).items()}


def run(main: Callable[[Job], None]) -> None:
    """Call `main` as `script JOB_FILE LOG`. A failure's message goes beside the job file, for the Snakefile."""
    file, log = map(Path, sys.argv[1:])
    content = json.loads(file.read_bytes())
    job = Job(_as_paths(content["inputs"]), _as_paths(content["outputs"]), content["settings"], content["context"])
    start = time.perf_counter()
    try:
        sign_in()
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text(json.dumps(content, indent=1) + "\n")
        for output in job.outputs.values():
            forget_sizes(output)
        with concerning(subject) if (subject := job.context.get("subject")) else nullcontext():
            _in_batches_that_fit(main, job)
        for output in job.outputs.values():
            record_sizes(output)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        try:
            file.with_suffix(".error").write_text(f"error: {_message(error, log)}")
            with log.open("a") as lines:
                traceback.print_exc(file=lines)
        except OSError:  # the disk is full
            print(f"error: {_message(error, log)}", file=sys.stderr)
        sys.exit(1)
    with suppress(OSError), log.open("a") as lines:
        print(f"Done in {time.perf_counter() - start:.1f} s.", file=lines)


def _in_batches_that_fit(main: Callable[[Job], None], job: Job) -> None:
    """Starts again, since a batch that broke off may have added to some sums already."""
    while True:
        try:
            return main(job)
        except BatchTooLarge as error:
            if error.tokens > (job.context.get("batch_tokens") or error.tokens):
                raise
            job.context["batch_tokens"] = error.tokens // 2
        print(f"Out of memory; going on with batches of {job.context['batch_tokens']} tokens.", file=sys.stderr)
        gc.collect()


def _message(error: Exception, log: Path) -> str:
    if isinstance(error, ProbelineError):
        return str(error)
    # Some libraries give the cause only in words.
    causes = [errno.ENOSPC, errno.EDQUOT, errno.EFBIG]
    if getattr(error, "errno", None) in causes or any(os.strerror(cause) in str(error) for cause in causes):
        return (
            "the disk that holds results/ is full, or a quota is reached. "
            "Free some space and run again; finished work is kept."
        )
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return "a job ran out of memory. Lower `compute.batch_tokens` or the dataset's `max_tokens`."
    return f"a job failed unexpectedly ({type(error).__name__}: {error}). The traceback is in {log}."
