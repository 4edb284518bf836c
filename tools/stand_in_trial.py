"""Run a study with the profile `pbs` or `lsf`, cancel one job, and compare it with a local run.

The executor and the profile are real. The scheduler's commands are the stand-ins of stand_ins.py, and a job that is
given a GPU computes on the CPU.
"""

import argparse
import os
import subprocess
import time
from pathlib import Path

import stand_ins
from trials import Submitted, Trial, placement

CANCEL = {"pbs": "qdel", "lsf": "bkill"}


def cancel_a_part(run: subprocess.Popen[bytes], command: Path) -> bool:
    while run.poll() is None:
        if parts := [job for job in stand_ins.records(command.parent) if job["name"] == "activations_part"]:
            return not subprocess.run([command, str(parts[0]["id"])]).returncode
        time.sleep(0.5)
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profile", choices=CANCEL)
    trial = Trial(profile := parser.parse_args().profile)
    stand_ins.install(commands := trial.folder / "scheduler")
    path = os.pathsep.join([str(commands), os.environ["PATH"]])
    run = trial.start_on_cluster("--profile", profile, PATH=path, PROBELINE_CPU_QUEUE="work", PROBELINE_GPU_QUEUE="gpu")
    cancelled = cancel_a_part(run, commands / CANCEL[profile])
    trial.wait(run)
    records = stand_ins.records(commands)
    jobs = [Submitted(job["name"], job["queue"], job["gpu"]) for job in records]
    facts = placement(jobs, "work", "gpu", by_job=profile == "pbs")  # LSF's jobs get a GPU by their rule
    ends = sorted(file.read_text() for file in commands.glob("*.exit"))
    facts["one job was cancelled, and no other failed"] = cancelled and ends == ["0"] * (len(records) - 1) + ["271"]
    trial.conclude(facts | trial.same_tables("cluster"))


if __name__ == "__main__":
    main()
