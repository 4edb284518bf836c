"""The commands, the wheel, and the workflow within another."""

import os
import re
import shutil
import subprocess
import sys

import datasets
import pandas as pd
import pytest
import yaml
from builders import sample
from workspace import ROOT, jobs_in, warm_environment

from probeline.cli import snakemake_arguments

pytestmark = pytest.mark.slow


def test_make_check_tells_what_the_run_found_without_any_weights(finished, tmp_path):
    space = finished.copy(tmp_path)
    for part in ("results", ".snakemake"):
        shutil.rmtree(space.folder / part)
    (space.folder / "tiny/model.safetensors").unlink()
    with (space.folder / "test.conllu").open("a") as test:
        test.write((space.folder / "train.conllu").read_text())
    space.config["experiments"]["where"]["properties"].append("feats.Number")
    rows = {"text": [f"text {n}" for n in range(50)], "Mood": ["up", "down"] * 25}
    datasets.Dataset.from_dict(rows).save_to_disk(space.folder / "hub set")
    pd.DataFrame(rows).to_excel(space.folder / "book.xlsx", index=False, startrow=2)
    space.config["datasets"] |= {"set": {"huggingface": "hub set"}, "book": {"path": "*.xlsx"}}
    own = {"datasets": ["set", "book"], "properties": "mood", "rows": "sentence"}
    space.config["experiments"]["tables"] = space.config["experiments"]["where"] | own
    (study := space.folder / "it's a $tudy.yaml").write_text(yaml.safe_dump(space.config), encoding="utf-16")
    options = ["-f", ROOT / "Makefile", "-o", ".venv/run.done", f"BIN={os.path.dirname(sys.executable)}"]  # noqa: PTH120
    command = ["make", *options, "check", f"STUDY={study.name}"]
    result = subprocess.run(command, cwd=space.folder, env=warm_environment(), text=True, capture_output=True)
    assert result.returncode == 0, result.stderr
    train, dev, test = sample("train")[:200], sample("dev")[:50], sample("test")[:50]
    nouns = [sum(own["upos"].count("NOUN") for _, own in part) for part in (train, dev, test + train)]
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert {"sentences 200 50 250", "NOUN {:,} {:,} {:,}".format(*nouns)} <= {*lines}
    assert lines.count("sentences 40 5 5") == lines.count("mood, by sentence train dev test") == 2
    assert any(line.startswith("200 test sentences also occur in train") for line in lines)
    assert "Alignment: model" in result.stdout and "'s ' s" in lines
    (dump,) = finished.folder.glob("results/cache/activations/tiny-train-*/shard-00000.h5")
    (size,) = re.findall(r"/NA, NA, train, unmasked pieces .* ([\d.]+) MB", result.stdout)
    assert abs(float(size) - dump.stat().st_size / 1e6) < 0.07
    assert not (space.folder / "results/cache/models").exists()


def test_the_wheel_works_in_any_folder_and_reruns_nothing_of_a_checkout(finished, tmp_path):
    space, site = finished.copy(tmp_path), tmp_path / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, ROOT], check=True)
    packed = [file.relative_to(ROOT / "src") for file in (ROOT / "src/probeline").rglob("*.*") if file.suffix != ".pyc"]
    assert not [file for file in packed if not (site / file).exists()]

    def probeline(*arguments):
        options = {"cwd": space.folder, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
        command = [sys.executable, site / "bin/probeline", *arguments]
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options).stdout

    output = probeline("run", "study.yaml", "--forcerun", "report", "--printshellcmds")
    assert list(jobs_in(output)) == ["report:report"] and f"{site}/probeline/workflow/scripts" in output
    assert output.splitlines()[-1].startswith("The report is at")
    assert probeline("init", "mine.yaml").startswith("Wrote") and "is there already" in probeline("init", "mine.yaml")
    assert "results/mine/report.html" in probeline("run", "mine.yaml", "-n")
    assert "Did you mean 'ewt'" in probeline("init", "--like", "ewtt")
    assert probeline("run", "absent.yaml").count("\n") == 1


@pytest.mark.parametrize(
    "given,ends",
    [
        (["table1", "-n"], ["--cores", "all", "--snakefile", str(ROOT / "Snakefile"), "table1", "-n"]),
        (["-c2"], ["--snakefile", str(ROOT / "Snakefile"), "-c2"]),
        (["--profile=slurm"], ["--snakefile", str(ROOT / "Snakefile"), "--profile", str(ROOT / "profiles/slurm")]),
    ],
)
def test_other_arguments_go_to_snakemake(given, ends, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert snakemake_arguments("run", [], given) == ends


@pytest.mark.parametrize("files,others", [([], ["-n", "a.yaml", "t"]), (["a.yaml", "t"], ["-n"])])
def test_the_study_may_stand_anywhere(files, others, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.yaml").write_text("seed: 1")
    found = snakemake_arguments("run", files, others)
    assert found[:3] == ["--configfile", str(tmp_path / "a.yaml"), "--cores"] and {*found[-2:]} == {"-n", "t"}


def test_another_workflow_includes_ours_as_the_docs_say(finished, tmp_path):
    space = finished.copy(tmp_path)
    (code,) = re.findall(
        r"```python\n(from probeline import .*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL
    )
    (space.folder / "Snakefile").write_text(code)
    (space.folder / "study.yaml").rename(space.folder / "mine.yaml")
    (space.folder / "config.yaml").write_text("theirs: 1")
    command = [sys.executable, "-m", "snakemake", "--cores", "1", "--configfile", "config.yaml"]
    result = subprocess.run(command, cwd=space.folder, text=True, capture_output=True)
    assert list(jobs_in(result.stderr)) == ["table:where"], result.stderr
    assert (space.folder / "where.tsv").read_bytes() == finished.table("where").read_bytes()


def test_snakemakes_own_report_and_its_lint(finished, tmp_path):
    space = finished.copy(tmp_path)
    space.run("--report", tmp_path / "jobs.html")
    page = (tmp_path / "jobs.html").read_text()
    assert all(name in page for name in ("where.tsv", "report.html", "accuracy-tiny"))
    titles = {*re.findall(r"(?m)^ +\* (.+):$", space.snakemake("--lint").stdout)}
    excepted = re.findall(r"(?m)^\| “(.+?)” \|", (ROOT / "CONTRIBUTING.md").read_text())
    assert sorted(titles) == sorted(excepted)
