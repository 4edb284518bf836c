"""What every script does around its one library call: read the job file, record provenance, report errors."""

import gc
import json
import os
import sys
import sysconfig
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from probeline.errors import BatchTooLarge, Damaged, ProbelineError, concerning
from probeline.files import CACHE, remove, remove_temporary, write_if_changed
from probeline.jobs.devices import used_device
from probeline.jobs.failures import FULL_DISK, FULL_DISK_STATUS, SEE_LOG, is_full_disk
from probeline.jobs.job import HeavyJob, Job, PackedJob
from probeline.jobs.recovery import sign_in
from probeline.jobs.usage import record_usage
from probeline.redaction import hide_secrets_in_logging, redacted, without_secrets
from probeline.store.written import DRAFT_KEY, publish

FOLLOWED = "PROBELINE_FOLLOWED"
"""The variable that is set while `probeline run` shows its progress."""


def run(main: Callable[[Any], None]) -> None:
    """Call `main` as `script JOB_FILE LOG`. A failure's message goes beside the job file, for the Snakefile."""
    file, log = map(Path, sys.argv[1:])
    content = json.loads(file.read_bytes())
    job: Job = PackedJob.model_validate(content).unpack()
    start = time.perf_counter()
    hide_secrets_in_logging()
    try:
        file.with_suffix(".error").unlink(missing_ok=True)
        sign_in()
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text(json.dumps(redacted(content), indent=1) + "\n")
        with _speaking_into(log) if job.outputs and os.environ.get(FOLLOWED) else nullcontext():
            _work(main, job, content)
    except KeyboardInterrupt:
        sys.exit(130)
    except (Exception, SystemExit) as error:  # a user's code may call sys.exit
        message = without_secrets(_discard_damaged(error, job) or _message(error, log))
        try:
            file.with_suffix(".error").write_text(message)
            with log.open("a") as lines:
                lines.write(redacted(traceback.format_exc()))
        except OSError as second:
            if is_full_disk(second):
                sys.exit(FULL_DISK_STATUS)
            print(message, file=sys.stderr)
        sys.exit(1)
    finally:
        remove_temporary()
    with suppress(OSError), log.open("a") as lines:
        seconds, peak = time.perf_counter() - start, record_usage(log)
        print(f"Done in {seconds:.1f} s on {used_device()}, with at most {peak:,.0f} MB.", file=lines)


def _work(main: Callable[[Any], None], job: Job, content: dict[str, Any]) -> None:
    if content.get("afresh"):
        remove(job.output)
    with concerning(job.subject) if job.subject else nullcontext():
        _require_planned_methods(job)
        _in_batches_that_fit(main, job)
        _require_planned_methods(job)  # each fit loads the files again
    if publication := content.get("publication"):
        _publish(**publication)
    if marker := content.get("marker"):
        write_if_changed(Path(marker), job.output.name)


@contextmanager
def _speaking_into(log: Path) -> Iterator[None]:
    """Send all that the job and its libraries print to the log, since the terminal shows the run's progress."""
    streams = {number: os.dup(number) for number in (1, 2)}
    with tempfile.TemporaryFile() as said:
        for number in streams:
            os.dup2(said.fileno(), number)
        try:
            yield
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
            for number, stream in streams.items():
                os.dup2(stream, number)
            said.seek(0)
            with log.open("a") as lines:
                lines.write(redacted(said.read().decode(errors="replace")))


def _require_planned_methods(job: Job) -> None:
    """Refuse methods that changed after planning.

    A result must not be stored under the key of code that has been edited since.
    """
    for method, planned in zip(job.methods, job.checksums, strict=True):
        if method.checksum() != planned:
            for output in job.outputs:
                remove(output)
            raise ProbelineError(f"the file of {method.label} changed while the study was running. Run it again.")


def _publish(draft: str, folder: str, name: str, key: str, reads: list[str]) -> None:
    publish(Path(draft), Path(folder), name, key, reads)
    for file in (*Path(draft).rglob("*.gz"), *Path(draft).rglob("*.h5")):  # drafts of these are large and never read
        file.unlink()
    Path(draft, DRAFT_KEY).write_text(key)


def _in_batches_that_fit(main: Callable[[Job], None], job: Job) -> None:
    """Run the job, with smaller batches if memory runs out.

    The whole job starts again, since an interrupted batch may already have added to some sums.
    """
    while True:
        try:
            return main(job)
        except BatchTooLarge as error:
            if not isinstance(job, HeavyJob) or error.tokens > (job.compute.batch_tokens or error.tokens):
                raise
            job = job.model_copy(update={"compute": job.compute.model_copy(update={"batch_tokens": error.tokens // 2})})
            print(f"note: out of memory; going on with batches of {error.tokens // 2} tokens.", file=sys.stderr)
        gc.collect()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _discard_damaged(error: BaseException, job: Job) -> str:
    """Remove the cached input in which the job met damage, so that the next run makes it again. Return the message."""
    for damaged in (cause.path for cause in _causes(error) if isinstance(cause, Damaged) and cause.path):
        for path in job.input_paths():
            if path.is_relative_to(CACHE) and damaged.is_relative_to(path) and path.exists():
                with suppress(FileNotFoundError):  # another job may have met it too
                    remove(path)
                return f"{damaged} was damaged, and has been removed. Run the same command to make it again."
    return ""


def _message(error: BaseException, log: Path) -> str:
    if is_full_disk(error):
        return FULL_DISK
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return "a job ran out of memory. Lower `compute.batch_tokens` or the dataset's `max_tokens`."
    frames = [frame for cause in _causes(error) for frame in traceback.extract_tb(cause.__traceback__)]
    places = [f"{frame.filename}, line {frame.lineno}" for frame in frames if _is_users(frame.filename)]
    if isinstance(error, ProbelineError):
        return f"{places[-1]}: {error}" if places and places[-1] not in str(error) else str(error)
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    if places:
        return f"{places[-1]}: your code failed ({cause}). Correct it.{SEE_LOG}{log}."
    return f"a job failed unexpectedly ({cause}).{SEE_LOG}{log}."


def _is_users(filename: str) -> bool:
    """Whether this code is neither ours, nor Python's, nor that of an installed package."""
    file = Path(filename).resolve()
    known = (Path(__file__).parents[1], Path(sys.argv[0]).parent, Path(sysconfig.get_path("stdlib")))
    installed = {"site-packages", "dist-packages"} & {*file.parts}
    return file.is_file() and not installed and not any(file.is_relative_to(folder.resolve()) for folder in known)
