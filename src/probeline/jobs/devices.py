"""Where torch computes. Torch takes seconds to import, so only a job that asks for a device does that."""

import os
import re
import runpy
import socket
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import BaseFileLock, FileLock

from probeline.errors import ProbelineError
from probeline.files import SCRATCH
from probeline.jobs.compute import DEVICE_NAMES

if TYPE_CHECKING:
    import torch

CPU_BUILD = "this build of torch computes on the CPU alone. Install one with CUDA (see pytorch.org)"

_held: list[BaseFileLock] = []
_used = "cpu"


@cache
def choose_device(name: str = "auto") -> "torch.device":
    """Choose the device.

    If there are several GPUs, `auto` and `cuda` take one that no other job in this working directory has.
    """
    import torch

    global _used
    if not re.fullmatch(DEVICE_NAMES, name):
        raise ProbelineError(f"there is no device '{name}'. Write auto, cpu, cuda or cuda:N.")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    count, wanted = torch.cuda.device_count(), name.partition(":")[2]
    if int(wanted or 0) >= count:
        cause = f"torch finds {count} CUDA devices. Check the driver and CUDA_VISIBLE_DEVICES"
        raise ProbelineError(
            f"the study is to run on {name}, but {cause if torch_has_cuda() else CPU_BUILD}, "
            "or write `compute: {device: cpu}`."
        )
    torch.cuda.set_device(number := int(wanted) if wanted else claim(count))
    _used = f"cuda ({torch.cuda.get_device_name(number)})"
    return torch.device("cuda", number)


def used_device() -> str:
    """Return the device that `choose_device` gave this job, as in "cuda (NVIDIA A100)".

    It is "cpu" for a job that never asked.
    """
    return _used


def torch_has_cuda() -> bool:
    """Whether the installed torch was built for GPUs. AMD's builds also answer to the name `cuda`."""
    package = find_spec("torch")
    assert package and package.origin
    build = runpy.run_path(str(Path(package.origin).with_name("version.py")))
    return bool(build["cuda"] or build["hip"])


def claim(count: int) -> int:
    """Claim a number below `count`. No other process gets it until this one ends, unless all numbers are taken."""
    for number in range(count):
        lock = FileLock(SCRATCH / f"gpu-{socket.gethostname()}-{number}")
        with suppress(OSError):  # another job holds it
            lock.acquire(blocking=False)
            _held.append(lock)
            return number
    return os.getpid() % count
