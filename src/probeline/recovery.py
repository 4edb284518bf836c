"""What lets the next run mend a fault: the sizes of cached files, and a sign of life from each process of a run."""

import fcntl
import json
import shutil
import socket
from contextlib import suppress
from pathlib import Path
from typing import IO

from probeline.files import SCRATCH, atomic, remove

CACHE = Path("results/cache")
_ALIVE, LOCKS = SCRATCH / "alive", Path(".snakemake/locks")
_held: list[IO[str]] = []


def _sizes_file(output: Path) -> Path:
    return output.with_name(f".{output.name}.sizes")


def forget_sizes(output: Path) -> None:
    _sizes_file(output).unlink(missing_ok=True)


def record_sizes(output: Path) -> None:
    if output.is_relative_to(CACHE):
        files = [file for file in (output, *output.rglob("*")) if file.is_file()]
        with atomic(_sizes_file(output)) as partial:
            partial.write_text(json.dumps({str(file.relative_to(output)): file.stat().st_size for file in files}))


def discard_if_cut(output: Path) -> bool:
    """Remove a cached result of which a part has shrunk, as after a copy that broke off, or a dump that lacks one.

    A trained model's checkpoints may have been pruned on purpose.
    """
    try:
        sizes = json.loads(_sizes_file(output).read_bytes())
    except (OSError, ValueError):
        return False
    parts = ((output / name, size) for name, size in sizes.items())
    if cut := output.exists() and any(
        file.stat().st_size < size if file.is_file() else file.suffix == ".h5" for file, size in parts
    ):
        remove(output)
    return cut


def sign_in(lift_stale_locks: bool = False) -> None:
    """Hold a shared lock until this process ends, however it ends.

    Snakemake's own locks are stale if nobody holds it, and the last run started on this host: some network file
    systems do not show another host's locks.
    """
    with suppress(OSError):  # a file system without locks leaves it to `snakemake --unlock`
        _ALIVE.parent.mkdir(parents=True, exist_ok=True)
        _held.append(file := _ALIVE.open("a+"))
        if lift_stale_locks:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                file.seek(0)
                if file.read() == socket.gethostname():
                    shutil.rmtree(LOCKS, ignore_errors=True)
                if not any(LOCKS.glob("*")):
                    file.truncate(0)
                    print(socket.gethostname(), end="", file=file, flush=True)
        fcntl.flock(file, fcntl.LOCK_SH)
