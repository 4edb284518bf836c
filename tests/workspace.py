"""A working directory in which tests run the real Snakemake."""

import re
import shutil
import subprocess
import sys
from collections import Counter
from os import environ
from pathlib import Path

import yaml
from builders import sample_text

from probeline.jobs.launch import SHARED, socket_folder
from probeline.store.table import read_table
from probeline.store.tsv import read_tsv

ROOT = Path(__file__).parent.parent
MODEL = "tiny $x_1$ <b>/NA"  # users' names stay text

_SOCKETS = socket_folder()


def warm_environment():
    """With it, the jobs of all runs fork from one process, so that torch and transformers are imported once."""
    unchanging = {name: value for name, value in environ.items() if name != "PYTEST_CURRENT_TEST"}
    return unchanging | {"PYTHONPATH": str(ROOT / "src"), SHARED: _SOCKETS}


class Workspace:
    def __init__(self, folder):
        self.folder, self.root = folder, ROOT
        self.config = yaml.safe_load((folder / "study.yaml").read_text())

    @classmethod
    def create(cls, folder, model):
        shutil.copytree(model, folder / "tiny")
        for split, count in (("train", 200), ("dev", 50), ("test", 50)):
            blocks = sample_text(split).split("\n\n")[:count]
            (folder / f"{split}.conllu").write_text("\n\n".join(blocks).replace("\tpobj\t", "\tA/B:c\t") + "\n\n")
        on = {"models": [MODEL], "datasets": ["NA"]}
        config = {
            "models": {MODEL: {"path": "tiny"}},
            "datasets": {"NA": {split: f"{split}.conllu" for split in ("train", "dev", "test")}},
            "experiments": {
                "where": {"kind": "probe", **on, "properties": ["upos", "deprel"], "rows": "piece"},
                "used": {"kind": "amnesic", **on, "properties": ["upos"], "draws": 2},
            },
        }
        (folder / "study.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        return cls(folder)

    def copy(self, parent):
        return Workspace(shutil.copytree(self.folder, parent / "copy"))

    def save(self):
        (self.folder / "study.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))

    def edit_code(self, module, new="\nCHANGED = 1\n", old=None):
        """Switch to a private copy of the workflow, and append to one of its modules or replace a text in it."""
        if self.root == ROOT:
            self.root = self.folder.parent / "workflow"
            shutil.copytree(ROOT / "src", self.root / "src")  # with its time stamps, so that its bytecode serves
            for part in ("rules", "scripts", "profiles"):
                shutil.copytree(ROOT / part, self.root / part, copy_function=shutil.copy)
            for file in ("Snakefile", "config.yaml"):
                shutil.copy(ROOT / file, self.root)
        file = self.root / "src" / "probeline" / module
        text = file.read_text()
        assert old is None or old in text
        file.write_text(text.replace(old, new) if old else text + new)

    def snakemake(self, *arguments, cores=2, config=None, **variables):
        command = [sys.executable, "-m", "snakemake", *arguments, "--cores", str(cores), "-s", self.root / "Snakefile"]
        command += ["--directory", self.folder, "--configfile", config or self.folder / "study.yaml"]
        plain = self.root == ROOT and not variables
        environment = warm_environment() if plain else environ | {"PYTHONPATH": str(self.root / "src")} | variables
        return subprocess.run(
            command,
            cwd=self.folder.parent,
            env=environment,
            text=True,
            start_new_session=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def run(self, *arguments, **options):
        result = self.snakemake(*arguments, **options)
        assert result.returncode == 0, result.stdout
        return result.stdout

    def probeline(self, *arguments, **options):
        command = [Path(sys.executable).with_name("probeline"), *arguments]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
        return subprocess.run(command, cwd=self.folder, env=warm_environment(), text=True, **options)

    def planned(self, **options):
        return jobs_in(self.run("-n", **options))

    def table(self, experiment):
        return self.folder / "results" / "study" / "tables" / f"{experiment}.tsv"


def items(path, kind, cell=0):
    """A per-item file of the table at `path`."""
    name = read_table(path).provenance["cells"][cell]["items"][kind]
    return read_tsv(path.with_suffix("") / name)


def jobs_in(output):
    """The jobs that Snakemake lists, as `rule:name` without the hash."""
    logs = re.findall(r"log: results/logs/(?:\S+/)?(\w+)/(\S+?)(?:-[0-9a-f]{16})?\.log", output)
    return Counter(f"{rule}:{name}" for rule, name in logs)
