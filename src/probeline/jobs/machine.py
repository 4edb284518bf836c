"""The machine or cluster that a study runs on."""

import os
import subprocess
import traceback
from contextlib import suppress
from typing import Any, NamedTuple

from probeline.errors import ProbelineError


class Machine(NamedTuple):
    cores: int = 1
    gpus: int = 0
    """The number of GPUs that local jobs share."""
    cluster: bool = False
    main: bool = True
    """It is False within a cluster's job, which plans the study again."""
    wants_gpus: bool = False
    """Whether a local run limits the resource `gpu`, as profiles/gpu does."""

    @classmethod
    def of(cls, workflow: Any) -> "Machine":
        """Describe the machine for Snakemake's `workflow`, and tell its scheduler how many GPUs there are."""
        cores, limits = workflow.resource_settings.cores or 1, workflow.global_resources
        if workflow.remote_exec or limits.get("cluster").value or _submits_jobs():
            return cls(cores, cluster=True, main=workflow.is_main_process)
        gpus, most = visible_gpus(), limits.get("gpu").value
        if most and not gpus:
            raise ProbelineError("the resource `gpu` is set, but no GPU is visible. Run without profiles/gpu.")
        if gpus := min(gpus, most or gpus):
            workflow.register_resource("gpu", gpus)
        return cls(cores, gpus, main=workflow.is_main_process, wants_gpus=bool(most))


def _invocation() -> dict[str, Any]:
    """Return the variables of Snakemake's function that asked for the Snakefile to be read, if a command did.

    The workflow is told its executor, and what is forced, only after the Snakefile is read.
    """
    frames = (frame for frame, _ in traceback.walk_stack(None) if frame.f_code.co_name == "args_to_api")
    return next((frame.f_locals for frame in frames), {})


def _submits_jobs() -> bool:
    """Whether Snakemake's command line or profile names an executor other than the local one."""
    executor = _invocation().get("executor_plugin")
    return executor is not None and not executor.common_settings.local_exec


def is_forced(rule: str) -> bool:
    """Whether the command line forces all jobs of a rule."""
    options = _invocation().get("args")
    return options is not None and (options.forceall or rule in (options.forcerun or ()))


def visible_gpus() -> int:
    """Count the visible GPUs without torch, which takes seconds to import."""
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return sum(name.strip() not in ("", "-1") for name in named.split(","))
    with suppress(OSError):
        listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
        return sum(line.startswith("GPU ") for line in listed.splitlines())
    return 0
