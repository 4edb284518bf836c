"""Run a job's script in a fork of a process that has imported its libraries, which takes longer than most jobs.

`python -m probeline.jobs.launch SCRIPT JOB_FILE LOG` behaves as `python SCRIPT JOB_FILE LOG`. The first job of a run
starts the process that forks, and jobs share it only if their environments are equal, so thread counts and devices
hold.
"""

import atexit
import gc
import importlib
import json
import os
import re
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from probeline.files import digest

FOLDER, SWITCH = "PROBELINE_SOCKETS", "PROBELINE_FORK"
SHARED = "PROBELINE_SHARED_SOCKETS"
"""A `socket_folder` that outlives a run, for a caller that starts many runs of the same code, as the tests do."""
_OF_THE_SHELL = ("PWD", "OLDPWD", "SHLVL", "_")
KILLED = 137
ALLOCATOR = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    "THP_MEM_ALLOC_ENABLE": "1",
}
"""The allocator settings in a job's environment.

Page faults are slow, so glibc keeps a batch's memory for the next batch, and torch uses huge pages.
"""
WAITING = {"GOMP_SPINCOUNT": "2000", "KMP_BLOCKTIME": "0", "OPENBLAS_THREAD_TIMEOUT": "12"}
"""How long a thread of OpenMP or OpenBLAS spins before it sleeps.

By default it spins for milliseconds, and on a busy machine takes that time from the very thread that it waits for.
"""
# The modules that each module imports later, when it is used.
_LATER = {
    "transformers": (
        "transformers.modeling_layers",
        "transformers.modeling_utils",
        "transformers.models.auto.modeling_auto",
    ),
    "probeline.probes.descent": ("torch._dynamo",),
    "matplotlib": ("matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf"),
}


def allow_forks(allowed: bool) -> None:
    """Set whether the jobs that this process starts may be forked. On macOS, a fork after these imports is not safe."""
    os.environ.pop(FOLDER, None)
    if allowed and sys.platform == "linux" and os.environ.get(SWITCH) != "0":
        os.environ[FOLDER] = os.environ.get(SHARED) or socket_folder()


def socket_folder() -> str:
    """Make a folder for sockets that only this user can open. Any process that listens in it ends with this process."""
    folder = tempfile.mkdtemp(prefix=f"probeline-{os.getpid()}-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _run(arguments: list[str]) -> None:
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")


def _connect() -> socket.socket:
    environment = {name: value for name, value in os.environ.items() if name not in _OF_THE_SHELL}
    address = str(Path(os.environ[FOLDER], digest(environment)))
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)  # succeeds for the first job alone
        listener.listen(1024)
        command, nowhere = [sys.executable, "-P", "-m", "probeline.jobs.launch"], subprocess.DEVNULL
        subprocess.Popen(command, stdin=listener.fileno(), stdout=nowhere, stderr=nowhere)
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    return connection


def _launch(arguments: list[str]) -> None:
    try:
        connection = _connect()
        socket.send_fds(connection, [json.dumps([str(Path.cwd()), *arguments]).encode()], [1, 2])
        forked = bool(connection.recv(1))
    except (KeyError, OSError):
        forked = False
    if not forked:
        return _run(arguments)
    sys.exit(status[0] if (status := connection.recv(1)) else KILLED)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    gc.disable()
    folder, listener = Path(os.environ[FOLDER]), socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    listener.settimeout(1)
    while folder.is_dir() and Path("/proc", folder.name.split("-")[1]).is_dir():
        with suppress(TimeoutError), listener.accept()[0] as connection:
            message, streams, *_ = socket.recv_fds(connection, 1 << 16, 2)
            if message:
                directory, *arguments = json.loads(message)
                os.chdir(directory)
                _import_for(*arguments[:2])
                if not os.fork():
                    listener.close()
                    _work(arguments, connection, streams)
            for stream in streams:
                os.close(stream)
    shutil.rmtree(folder, ignore_errors=True)


def _import_for(script: str, job: str) -> None:
    """Import the modules that a job needs.

    A failed import is ignored here, so that the job meets it and can report it.
    """
    with suppress(Exception):
        named = re.findall(r"(?m)^from (probeline\S+)", Path(script).read_text(encoding="utf-8"))
        for module in named + re.findall(r'"(probeline\.[\w.]+)[:"]', Path(job).read_text()):
            importlib.import_module(module)
        for module in (later for first, imports in _LATER.items() if first in sys.modules for later in imports):
            importlib.import_module(module)
    gc.freeze()


def _work(arguments: list[str], connection: socket.socket, streams: list[int]) -> NoReturn:
    def end_with_the_launcher() -> None:
        with suppress(OSError):
            connection.recv(1)
        os.kill(os.getpid(), signal.SIGINT)
        threading.Timer(3, os._exit, [KILLED]).start()

    status = 1
    try:
        for number, stream in enumerate(streams, 1):
            os.dup2(stream, number)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        gc.enable()
        connection.send(b"\1")
        threading.Thread(target=end_with_the_launcher, daemon=True).start()
        _run(arguments)
        status = 0
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else int(end.code is not None)
    except (BrokenPipeError, KeyboardInterrupt):  # the run was interrupted before this job began
        status = 130
    except Exception:
        traceback.print_exc()
    finally:
        with suppress(BaseException):
            sys.stdout.flush()
            sys.stderr.flush()
        with suppress(BaseException):
            connection.send(bytes([status % 256]))
        os._exit(status)


if __name__ == "__main__":
    try:
        _launch(sys.argv[1:]) if sys.argv[1:] else _serve()
    except KeyboardInterrupt:
        sys.exit(130)
