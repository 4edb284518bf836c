#!/usr/bin/env python3
"""Submit one of Snakemake's job scripts with qsub, and print the job's id."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

LOGS = Path(".snakemake/pbs_logs")
PROPERTIES = "# properties = "


def qsub_options(job: dict[str, Any]) -> list[str]:
    """Translate a job's resources. Edit this function if your site spells them in another way."""
    resources = job["resources"]
    chunk = f"select=1:ncpus={job['threads']}"
    if resources.get("mem_mb"):
        chunk += f":mem={resources['mem_mb']}mb"  # for the whole job
    if resources.get("gpu"):
        chunk += f":ngpus={resources['gpu']}"
    options = ["-N", job.get("rule") or job["groupid"], "-l", chunk]
    if resources.get("runtime"):
        hours, minutes = divmod(resources["runtime"], 60)  # PBS would read a bare number as seconds
        options += ["-l", f"walltime={hours:02}:{minutes:02}:00"]
    if queue := os.environ.get("PROBELINE_GPU_QUEUE" if resources.get("gpu") else "PROBELINE_CPU_QUEUE"):
        options += ["-q", queue]
    return options + shlex.split(os.environ.get("PROBELINE_QSUB_OPTIONS", ""))


def main(script: str) -> int:
    lines = Path(script).read_text(encoding="utf-8").splitlines()
    job = json.loads(next(line for line in lines if line.startswith(PROPERTIES)).removeprefix(PROPERTIES))
    LOGS.mkdir(parents=True, exist_ok=True)
    # -V passes on the environment, with HF_HOME and whatever the modules or conda have set.
    command = ["qsub", "-V", "-S", "/bin/sh", "-j", "oe", "-o", f"{LOGS.absolute()}/", *qsub_options(job), script]
    try:
        return subprocess.run(command).returncode
    except FileNotFoundError:
        sys.exit("error: there is no qsub on PATH. Start the run on a node that can submit PBS jobs.")


if __name__ == "__main__":
    sys.exit(main(sys.argv[-1]))
