"""Run a study through a real SLURM on this machine's loopback, cancel one job, and compare it with a local run.

The one node is in a CPU and a GPU partition. Its GPU is pretended: SLURM hands it out, and the job computes on the CPU.

Needs root, and Debian's slurmctld, slurmd, slurm-client and munge. It refuses a machine that has a SLURM of its own.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from trials import ROOT, Submitted, Trial, placement

HOST = socket.gethostname().partition(".")[0]
LINK = Path("/etc/slurm/slurm.conf")  # the executor hides SLURM_CONF from job steps
PARTITIONS = ("compute", "gpu")  # as in profiles/slurm/partitions.yaml. Neither is the default


def settings(folder: Path) -> dict[str, object]:
    return {
        "ClusterName": "trial",
        "SlurmctldHost": f"{HOST}(127.0.0.1)",
        "SlurmUser": "root",
        "SlurmdUser": "root",
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "AuthInfo": f"socket={folder}/munge",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "MpiDefault": "none",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "SchedulerParameters": "batch_sched_delay=0",
        "SlurmdParameters": "config_overrides",  # the node claims more than it has, so that any bundle of jobs fits
        "MailProg": "/bin/true",
        "StateSaveLocation": folder / "state",
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "MinJobAge": 3600,  # seconds for which a finished job stays on record
        "GresTypes": "gpu",
        "NodeName": f"{HOST} NodeAddr=127.0.0.1 CPUs=2 RealMemory=32000 Gres=gpu:1 State=UNKNOWN",
    }


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout


@contextmanager
def slurm(folder: Path) -> Iterator[None]:
    lines = [f"{key}={value}\n" for key, value in settings(folder).items()]
    lines += [f"PartitionName={name} Nodes={HOST} MaxTime=INFINITE State=UP\n" for name in PARTITIONS]
    (folder / "slurm.conf").write_text("".join(lines))
    (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")  # SLURM wants a device file for each GPU
    environment = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}  # the daemons look for gres.conf beside it
    (key := folder / "key").touch(0o600)
    key.write_bytes(os.urandom(128))
    places = [f"--{name}-file={folder}/munge.{name}" for name in ("pid", "seed")]
    munge = ["munged", "--foreground", "--force", f"--socket={folder}/munge", f"--key-file={key}", *places]
    with ExitStack() as stack:
        LINK.symlink_to(folder / "slurm.conf")
        stack.callback(LINK.unlink)
        for command in (munge, ["slurmctld", "-D"], ["slurmd", "-D"]):
            log = stack.enter_context((folder / f"{command[0]}.log").open("w"))
            daemon = stack.enter_context(subprocess.Popen(command, env=environment, stdout=log, stderr=log))
            stack.callback(daemon.terminate)
            time.sleep(1)
        if not any("idle" in output("sinfo") or time.sleep(1) for _ in range(30)):  # type: ignore[func-returns-value]
            sys.exit(f"SLURM did not start. Its logs are in {folder}.")
        stack.callback(output, "scancel", "--user=root")
        yield


def cancel_a_part(run: subprocess.Popen[bytes]) -> str:
    while run.poll() is None:
        if found := re.search(r"(\d+) rule_activations_part", output("squeue", "-h", "-t", "R", "-o", "%i %k")):
            output("scancel", found[1])
            return found[1]
        time.sleep(1)
    return ""


def records() -> list[dict[str, str]]:
    """What SLURM recorded of each job."""
    return [dict(re.findall(r"(\w+)=(\S*)", line)) for line in output("scontrol", "-o", "show", "job").splitlines()]


def submitted(record: dict[str, str]) -> Submitted:
    rule = record["Comment"].removeprefix("rule_").partition("_wildcards_")[0]
    return Submitted(rule, record["Partition"], "gpu" in record.get("TresPerJob", ""))


def main() -> None:
    if os.geteuid() or not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))) or os.path.lexists(LINK):
        sys.exit(f"This needs root, `apt-get install slurmctld slurmd slurm-client munge`, and no {LINK}.")
    if socket.gethostbyname(HOST) != "127.0.0.1":
        sys.exit(f"The host name {HOST} must stand for 127.0.0.1 in /etc/hosts, so that SLURM stays on loopback.")
    trial = Trial("slurm")
    options = ["--profile", "slurm", "--slurm-partition-config", str(ROOT / "profiles/slurm/partitions.yaml")]
    # With no accounting database, the executor has to ask squeue.
    options += ["--slurm-status-command", "squeue", "--slurm-no-account"]
    with slurm(trial.folder):
        run = trial.start_on_cluster(*options, "--slurm-init-seconds-before-status-checks", "2")
        cancelled = cancel_a_part(run)
        trial.wait(run)
        jobs = records()
    (trial.folder / "jobs.log").write_text("".join(f"{job}\n" for job in jobs))
    parts = [job for job in jobs if submitted(job).rule == "activations_part"]
    lost = [job for job in parts if job["JobId"] == cancelled]
    attempts = [(job["JobState"], job["TimeLimit"]) for job in parts if lost and job["Comment"] == lost[0]["Comment"]]
    trial.conclude(
        {
            **placement(list(map(submitted, jobs)), *PARTITIONS),
            "a dump was spread over jobs": len({job["Comment"] for job in parts}) > 1,
            "light jobs were bundled": [submitted(job).rule.startswith("parse") for job in jobs].count(True) == 1,
            f"job {cancelled} was cancelled, and tried again with more time": len(attempts) == 2
            and (attempts[0][0], attempts[1][0]) == ("CANCELLED", "COMPLETED")
            and attempts[0][1] < attempts[1][1],
            **trial.same_tables("cluster"),
        }
    )


if __name__ == "__main__":
    main()
