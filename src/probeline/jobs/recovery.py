"""Each process of a run holds a shared lock, so that the next run can recognise the locks of a killed run."""

import fcntl
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from probeline.files import SCRATCH

_ALIVE, LOCKS = SCRATCH / "alive", Path(".snakemake/locks")
_held: list[IO[str]] = []


def sign_in(lift_stale_locks: bool = False) -> None:
    """Hold a shared lock until this process ends, however it ends.

    Snakemake's own locks are stale if nobody holds it, and the last run started on this host: some network file
    systems do not show another host's locks.
    """
    with suppress(OSError):  # on a file system without locks, the user must run `snakemake --unlock`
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


def is_any_run_alive() -> bool:
    """Whether a run works in this directory. For another host, or without locks, only Snakemake's own can tell."""
    if not _ALIVE.is_file():
        return False
    with _ALIVE.open("a+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError) or any(LOCKS.glob("*"))
        file.seek(0)
        return file.read() != socket.gethostname() and any(LOCKS.glob("*"))


@contextmanager
def alone_with(result: Path) -> Iterator[None]:
    """Wait until no other process changes this result. Snakemake's own locks do not cover a notebook."""
    (lock := SCRATCH / "changing" / result.name).parent.mkdir(parents=True, exist_ok=True)
    with lock.open("a") as file:
        with suppress(OSError):  # a file system without locks
            fcntl.flock(file, fcntl.LOCK_EX)
        yield
