#!/usr/bin/env python3
"""Print whether a PBS job is `running`, has `failed` or was a `success`."""

import re
import subprocess
import sys


def qstat(*arguments: str) -> str:
    return subprocess.run(
        ["qstat", *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ).stdout


def status(job: str) -> str:
    answer = qstat("-f", job)
    if "Job has finished" in answer:  # -x is an error on a server that keeps no history, so it is not tried first
        answer = qstat("-x", "-f", job)
    fields = dict(re.findall(r"(?m)^ +(job_state|Exit_status) = (\S+)", answer))
    if fields.get("job_state") == "F":
        return "success" if fields.get("Exit_status") == "0" else "failed"  # a job deleted in the queue has none
    if fields:
        return "running"
    if "Unknown Job Id" in answer:
        # The server forgot the job when it ended. Snakemake now looks for the outputs, and fails the job without them.
        return "success"
    print(f"qstat gave no state for {job}, and will be asked again: {answer.strip()}", file=sys.stderr)
    return "running"


if __name__ == "__main__":
    print(status(sys.argv[1]))
