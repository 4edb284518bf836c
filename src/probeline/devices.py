"""Where torch computes."""

import fcntl
import os
import socket
from contextlib import suppress
from functools import cache
from typing import IO

import torch

from probeline.errors import ProbelineError
from probeline.files import SCRATCH

_held: list[IO[str]] = []


@cache
def choose_device(name: str = "auto") -> torch.device:
    """Of several GPUs, `auto` and `cuda` take one that no other job in this working directory has."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    count, wanted = torch.cuda.device_count(), name.partition(":")[2]
    if int(wanted or 0) >= count:
        raise ProbelineError(f"compute.device is {name}, but torch finds {count} CUDA devices. Write `auto`.")
    torch.cuda.set_device(number := int(wanted) if wanted else claim(count))
    return torch.device("cuda", number)


def claim(count: int) -> int:
    """A number below `count`, which is this process's own until it ends, unless all are taken."""
    for number in range(count):
        with suppress(OSError):
            SCRATCH.mkdir(parents=True, exist_ok=True)
            file = (SCRATCH / f"gpu-{socket.gethostname()}-{number}").open("a")
            _held.append(file)
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return number
    return os.getpid() % count
