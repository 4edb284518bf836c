"""Run a study through a real SLURM on this machine's loopback, cancel one job, and compare it with a local run.

Needs root, and Debian's slurmctld, slurmd, slurm-client and munge. It refuses a machine that has a SLURM of its own.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import yaml

ROOT, HOST = Path(__file__).resolve().parents[1], socket.gethostname().partition(".")[0]
LINK = Path("/etc/slurm/slurm.conf")  # the executor hides SLURM_CONF from job steps
ON = {"models": "bert", "datasets": "sample", "properties": "upos", "split": "dev"}
STUDY: dict[str, Any] = {
    "models": {"bert": {"path": "google/bert_uncased_L-2_H-128_A-2"}},
    "datasets": {"sample": {"source": "sample"}},
    "experiments": {
        "where": {"kind": "probe", **ON, "rows": "piece", "random_model": False},
        "used": {"kind": "amnesic", **ON, "erasers": "leace", "draws": 2},
    },
    "compute": {"threads": 1, "shard_mb": 2},
}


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
        "NodeName": f"{HOST} NodeAddr=127.0.0.1 CPUs=2 RealMemory=32000 State=UNKNOWN",
        "PartitionName": f"main Nodes={HOST} Default=YES MaxTime=INFINITE State=UP",
    }


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout


@contextmanager
def slurm(folder: Path) -> Iterator[None]:
    (folder / "slurm.conf").write_text("".join(f"{key}={value}\n" for key, value in settings(folder).items()))
    (key := folder / "key").touch(0o600)
    key.write_bytes(os.urandom(128))
    places = [f"--{name}-file={folder}/munge.{name}" for name in ("pid", "seed")]
    munge = ["munged", "--foreground", "--force", f"--socket={folder}/munge", f"--key-file={key}", *places]
    with ExitStack() as stack:
        LINK.symlink_to(folder / "slurm.conf")
        stack.callback(LINK.unlink)
        for command in (munge, ["slurmctld", "-D"], ["slurmd", "-D"]):
            log = stack.enter_context((folder / f"{command[0]}.log").open("w"))
            daemon = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(daemon.terminate)
            time.sleep(1)
        if not any("idle" in output("sinfo") or time.sleep(1) for _ in range(30)):  # type: ignore[func-returns-value]
            sys.exit(f"SLURM did not start. Its logs are in {folder}.")
        stack.callback(output, "scancel", "--partition=main")
        yield


def start(folder: Path, job_tokens: int | None, *options: str) -> subprocess.Popen[bytes]:
    folder.mkdir()
    (folder / "study.yaml").write_text(
        yaml.safe_dump(STUDY | {"compute": STUDY["compute"] | {"job_tokens": job_tokens}})
    )
    command = [sys.executable, "-m", "snakemake", "-s", str(ROOT / "Snakefile"), "--configfile", "study.yaml"]
    with (folder / "log").open("w") as log:
        return subprocess.Popen([*command, "--cores", "2", *options], cwd=folder, stdout=log, stderr=log)


def cancel_a_part(run: subprocess.Popen[bytes]) -> str:
    while run.poll() is None:
        if found := re.search(r"(\d+) rule_activations_part", output("squeue", "-h", "-t", "R", "-o", "%i %k")):
            output("scancel", found[1])
            return found[1]
        time.sleep(1)
    return ""


def main() -> None:
    if os.geteuid() or not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))) or os.path.lexists(LINK):
        sys.exit(f"This needs root, `apt-get install slurmctld slurmd slurm-client munge`, and no {LINK}.")
    if socket.gethostbyname(HOST) != "127.0.0.1":
        sys.exit(f"The host name {HOST} must stand for 127.0.0.1 in /etc/hosts, so that SLURM stays on loopback.")
    folder = Path(tempfile.mkdtemp(prefix="slurm-trial-"))
    print(f"Working in {folder}", flush=True)
    local, cluster = folder / "local", folder / "cluster"
    quick = ["--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"]
    # With no accounting database, the executor has to ask squeue.
    options = ["--profile", str(ROOT / "profiles/slurm"), "--slurm-status-command", "squeue", "--slurm-no-account"]
    failed = start(local, None).wait()
    with slurm(folder):
        cancelled = cancel_a_part(run := start(cluster, 6000, *options, *quick))
        failed = run.wait() or failed
    log, tables = (cluster / "log").read_text(), Path("results/study/tables")
    files = [file.relative_to(local) for file in (local / tables).rglob("*.tsv*")]
    facts = {
        "both runs reached their report": not failed,
        "a dump was spread over jobs": len({*re.findall(r"output: (results/cache/parts/\S+)", log)}) > 1,
        "light jobs were grouped": "group job" in log.lower(),
        f"job {cancelled} was cancelled and tried again": cancelled and "Trying to restart" in log,
        f"the {len(files)} table files are byte for byte those of the local run": not failed
        and all((local / file).read_bytes() == (cluster / file).read_bytes() for file in files),
    }
    print(*(f"{'yes' if holds else 'NO '} {fact}" for fact, holds in facts.items()), sep="\n")
    if not all(facts.values()):
        sys.exit(f"The logs are in {folder}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
