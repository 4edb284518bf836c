"""What the trials share: a small study, its run on this machine, and the comparison of another run's tables with it."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

ROOT, TABLES = Path(__file__).resolve().parents[1], Path("results/study/tables")
ON = {"models": "bert", "datasets": "sample", "properties": "upos", "split": "dev"}
STUDY: dict[str, Any] = {
    "models": {"bert": {"path": "google/bert_uncased_L-2_H-128_A-2"}},
    "datasets": {"sample": {"source": "sample", "max_tokens": {"train": 4000, "dev": 400}}},
    "experiments": {
        # Of the two jobs of the rule `probe`, only the linear one can use a GPU.
        "where": {"kind": "probe", **ON, "rows": "piece", "probes": ["linear", "GaussianNB"], "random_model": False},
        "used": {"kind": "amnesic", **ON, "erasers": "leace", "draws": 2},
    },
    "compute": {"threads": 1, "shard_mb": 2, "device": "cpu"},
}
ON_CLUSTER = {"device": "cuda", "job_tokens": 2500}
# As sitecustomize.py. A job that needs a GPU and was given none still stops with the usual error.
PRETENDED_GPU = """
import os

if os.environ.get("CUDA_VISIBLE_DEVICES") == "0":
    from probeline.jobs import devices

    choose_device = devices.choose_device
    devices.choose_device = lambda name="auto": choose_device("cpu")
"""


class Submitted(NamedTuple):
    """A job as the scheduler saw it."""

    rule: str
    queue: str
    gpu: bool


class Trial:
    def __init__(self, name: str) -> None:
        self._began = time.monotonic()
        self.folder = Path(tempfile.mkdtemp(prefix=f"{name}-trial-"))
        print(f"Working in {self.folder}", flush=True)
        self.wait(self.start("local"))

    def start(
        self,
        name: str,
        *options: str,
        compute: Mapping[str, object] = {},
        environment: Mapping[str, str] = os.environ,
        command: Iterable[str | Path] = (Path(sys.executable).with_name("probeline"),),
    ) -> subprocess.Popen[bytes]:
        """Start `probeline run` on the study, in a new folder of this name."""
        (folder := self.folder / name).mkdir()
        (folder / "study.yaml").write_text(yaml.safe_dump(STUDY | {"compute": {**STUDY["compute"], **compute}}))
        with (self.folder / f"{name}.log").open("w") as log:
            arguments = [*command, "run", "study.yaml", "--cores", "2", *options]
            return subprocess.Popen(arguments, cwd=folder, env=environment, stdout=log, stderr=log)

    def start_on_cluster(self, *options: str, **variables: str) -> subprocess.Popen[bytes]:
        """Start the study with `device: cuda` and a dump in parts. A job that is given a GPU computes on the CPU."""
        (site := self.folder / "site").mkdir()
        (site / "sitecustomize.py").write_text(PRETENDED_GPU)
        path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
        environment = os.environ | variables | {"PYTHONPATH": path, "CUDA_VISIBLE_DEVICES": ""}
        options = (*options, "--seconds-between-status-checks", "1")
        return self.start("cluster", *options, compute=ON_CLUSTER, environment=environment)

    def wait(self, run: subprocess.Popen[bytes]) -> None:
        if run.wait():
            sys.exit(f"A run failed. The logs are in {self.folder}.")

    def _tables(self, name: str) -> dict[Path, bytes]:
        tables = self.folder / name / TABLES
        return {file.relative_to(tables): file.read_bytes() for file in tables.rglob("*.tsv*")}

    def same_tables(self, name: str) -> dict[str, bool]:
        local = self._tables("local")
        fact = f"the {len(local)} table files are byte for byte those of the local run"
        return {fact: bool(local) and local == self._tables(name)}

    def conclude(self, facts: Mapping[str, object]) -> None:
        print(*(f"{'yes' if holds else 'NO '} {fact}" for fact, holds in facts.items()), sep="\n")
        print(f"The trial took {time.monotonic() - self._began:.0f} s.")
        if not all(facts.values()):
            sys.exit(f"The logs are in {self.folder}.")
        shutil.rmtree(self.folder)


def placement(jobs: list[Submitted], cpu_queue: str, gpu_queue: str, by_job: bool = True) -> dict[str, bool]:
    """Say whether each job went to the queue for its kind, and with `by_job` whether one rule's jobs could differ."""
    with_gpu, without = [job.queue for job in jobs if job.gpu], [job.queue for job in jobs if not job.gpu]
    facts = {
        f"the {len(with_gpu)} jobs that asked for a GPU went to `{gpu_queue}`": set(with_gpu) == {gpu_queue},
        f"the other {len(without)} went to `{cpu_queue}`": set(without) == {cpu_queue},
    }
    if by_job:
        facts["the rule `probe` had a job in each"] = {job.gpu for job in jobs if job.rule == "probe"} == {False, True}
    return facts
