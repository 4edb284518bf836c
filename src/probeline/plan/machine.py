"""What a study runs on."""

import os
import subprocess
from contextlib import suppress
from typing import Any, NamedTuple

from probeline.errors import ProbelineError


class Machine(NamedTuple):
    cores: int = 1
    gpus: int = 0
    """Those that local jobs share out, if the resource `gpu` is limited, as in profiles/gpu."""
    cluster: bool = False
    main: bool = True
    """False within a cluster's job, which plans the study again."""

    @classmethod
    def of(cls, workflow: Any) -> "Machine":
        """`workflow` is Snakemake's."""
        # While the Snakefile is read, Snakemake has not chosen its executor yet.
        cluster, gpus = bool(workflow.remote_exec or workflow.global_resources.get("cluster").value), 0
        if not cluster and (most := workflow.global_resources.get("gpu").value):
            if not (gpus := min(most, visible_gpus())):
                raise ProbelineError("the resource `gpu` is set, but no GPU is visible. Run without profiles/gpu.")
            workflow.register_resource("gpu", gpus)
        return cls(workflow.resource_settings.cores or 1, gpus, cluster, workflow.is_main_process)


def visible_gpus() -> int:
    """Without torch, which takes seconds to import."""
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return sum(name.strip() not in ("", "-1") for name in named.split(","))
    with suppress(OSError):
        listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
        return sum(line.startswith("GPU ") for line in listed.splitlines())
    return 0
