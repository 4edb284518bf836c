"""Stand-ins for the commands of PBS and LSF, which start each job on this machine and record what it asked for.

They know only the options that the bundled profiles use, and they enforce no limit.
"""

import argparse
import fcntl
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

COMMANDS = ("qsub", "qstat", "qdel", "bsub", "bjobs", "bkill", "badmin", "lsclusters", "bhist")
SLOTS = 2  # jobs at once


def install(folder: Path) -> None:
    """Write the commands into this folder, where they also keep their records."""
    (settings := folder / "lsbatch/trial/configdir").mkdir(parents=True)
    (settings / "lsb.params").write_text("DEFAULT_QUEUE = default\n")
    for name in COMMANDS:
        (folder / name).write_text(
            f'#!/bin/sh\nexec {shlex.join([sys.executable, __file__, str(folder), name])} "$@"\n'
        )
        (folder / name).chmod(0o755)


def records(folder: Path) -> list[dict[str, Any]]:
    """Each submitted job's `id`, `name`, `queue`, `gpu` and `options`."""
    return sorted((json.loads(file.read_text()) for file in folder.glob("*.job")), key=lambda job: job["id"])


def _options(arguments: list[str], valued: str, flags: str = "") -> dict[str, Any]:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name in valued.split():
        parser.add_argument(name, action="append", default=[])
    for name in flags.split():
        parser.add_argument(name, action="store_true")
    parser.add_argument("job")
    return vars(parser.parse_args(arguments))


def _start(folder: Path, command: str, job: dict[str, Any], log: Path, exported: bool) -> int:
    environment = dict(os.environ) if exported else {"PATH": os.defpath}
    environment["CUDA_VISIBLE_DEVICES"] = "0" if job["gpu"] else ""
    number = len(records(folder)) + 1
    with (log / f"{number}.trial.OU" if log.is_dir() else log).open("w") as lines:
        arguments = [sys.executable, __file__, str(folder), "work", str(number), command]
        worker = subprocess.Popen(
            arguments, cwd=folder, env=environment, stdout=lines, stderr=lines, start_new_session=True
        )
    _write(folder / f"{number}.job", json.dumps(job | {"id": number, "group": worker.pid}))
    return number


def _write(file: Path, text: str) -> None:
    (partial := file.with_name(f"{file.name}.partial")).write_text(text)
    partial.replace(file)


def _work(folder: Path, number: int, command: str) -> None:
    with (folder / f"slot-{number % SLOTS}").open("w") as slot:
        fcntl.flock(slot, fcntl.LOCK_EX)
        _write(folder / f"{number}.exit", str(subprocess.run(command, shell=True).returncode))


def _exit_status(folder: Path, number: int) -> str | None:
    file = folder / f"{number}.exit"
    return file.read_text() if file.exists() else None


def _cancel(folder: Path, numbers: list[int]) -> None:
    for job in records(folder):
        if job["id"] in numbers and _exit_status(folder, job["id"]) is None:
            os.killpg(job["group"], signal.SIGKILL)
            _write(folder / f"{job['id']}.exit", "271")


def main(folder: Path, command: str, arguments: list[str]) -> None:
    numbers = [int(found[1]) for word in arguments if (found := re.fullmatch(r"(\d+)(\.trial)?", word))]
    match command:
        case "work":
            _work(folder, int(arguments[0]), arguments[1])
        case "qsub":
            given = _options(arguments, "-N -S -j -o -l -q -A", "-V")
            job = {"name": given["N"][0], "queue": "".join(given["q"]), "gpu": "ngpus=" in given["l"][0]}
            script = shlex.join([*given["S"], str(Path(given["job"]).absolute())])
            print(f"{_start(folder, script, job | {'options': given}, Path(given['o'][0]), given['V'])}.trial")
        case "qstat":
            status, name = _exit_status(folder, numbers[0]), arguments[-1]
            if status and "-x" not in arguments:
                sys.exit(f"qstat: {name} Job has finished, use -x or -H to obtain historical job information")
            print(f"Job Id: {name}\n    job_state = " + (f"F\n    Exit_status = {status}" if status else "R"))
        case "bsub":
            given = _options(arguments, "-J -o -e -env -P -q -W -n -R -gpu -cwd")
            name = re.sub(r"Snakemake_[a-z]+_|(:|___).*", "", given["J"][0])
            job = {"name": name, "queue": "".join(given["q"]), "gpu": bool(given["gpu"]), "options": given}
            line = f"cd {shlex.quote(given['cwd'][0])} && {given['job']}"
            print(f"Job <{_start(folder, line, job, Path(given['o'][0]), given['env'] == ['all'])}> is submitted.")
        case "bjobs":
            for job in records(folder):
                print(job["id"], {None: "RUN", "0": "DONE"}.get(_exit_status(folder, job["id"]), "EXIT"))
        case "qdel" | "bkill":
            _cancel(folder, numbers)
        case "badmin":
            print(f"MBD configuration\n    LSB_SHAREDIR = {folder}\n    LSF_CONFDIR = {folder}")
        case "lsclusters":
            print("CLUSTER_NAME STATUS\ntrial ok")
        case "bhist":
            print("Job <0>, Project <trial>")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
