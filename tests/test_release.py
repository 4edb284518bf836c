"""What release a2735b6 stored still opens, and what its docs showed still works (see release/README.md)."""

import json
import shutil
import subprocess
import sys
import tarfile

import h5py
import numpy as np
import pytest
import transformers
from release import values
from workspace import ROOT, Workspace, warm_environment

from probeline.api import Results
from probeline.jobs.machine import Machine
from probeline.report.redraw import redraw
from probeline.study.load import load_study
from probeline.study.plan import Plan

RELEASE = ROOT / "tests" / "release"
FORMATS = """text labels manifest check dump probe findings eraser behaviour training items scores loss measures table
figures outline"""
# The steps of CHANGELOG.md that the program needs. It reads Snakemake's output to see that an option took effect.
UPGRADE_STEPS = {'"--set-resources"': '"--verbose", "--set-resources"'}


@pytest.fixture
def project(tmp_path):
    with tarfile.open(RELEASE / "project.tar.xz") as archive:
        archive.extractall(tmp_path / "project", filter="data")
    return tmp_path / "project"


@pytest.fixture
def recorded(project):
    return json.loads((project / "recorded.json").read_bytes())


def test_every_stored_file_opens_whole_with_the_recorded_values(project, recorded):
    found, formats = values.stored(project), set()
    for file, parts in recorded["stored"].items():
        assert {name: found[file].get(name) for name in parts} == parts, file
        if file.endswith(".h5"):
            with h5py.File(project / file) as stored:
                formats.add(stored.attrs["format"])
        elif file.endswith(".json"):
            formats.add(json.loads((project / file).read_bytes())["format"])
    assert formats == {f"probeline-{name}" for name in FORMATS.split()}


def test_trained_models_open_in_transformers(project):
    first, second = (
        transformers.AutoModelForMaskedLM.from_pretrained(folder)
        for folder in project.glob("results/cache/trained/*/4")
    )
    assert not first.get_input_embeddings().weight.equal(second.get_input_embeddings().weight)


def test_results_gives_the_recorded_rows_and_edits(project, recorded):
    assert values.rows(project) == recorded["rows"]
    edited = values.edited(project)
    for name, vector in recorded["edited"].items():
        assert np.allclose(edited[name], vector, atol=1e-4), name
    results = Results(project / "results" / "study")
    tables = {name: values.by_part(results.table(name)) for name in results.experiments}
    assert len(tables) == 8
    for name, columns in tables.items():
        assert columns["value"] == recorded["stored"][f"results/study/tables/{name}.tsv"]["value"]
    verdicts = recorded["stored"]["results/study/tables/used/verdicts.tsv"]
    assert verdicts.items() <= values.by_part(results.verdicts("used")).items()


@pytest.mark.slow
def test_the_folder_is_drawn_again_and_its_tables_stay(project):
    study = project / "results" / "study"
    tables = {file: file.read_bytes() for file in study.glob("tables/**/*.tsv*")}
    drawn = [study / "report.html", study / "latex/methods.tex", *study.glob("exhibits/*")]
    drawn += study.glob("figures/*/captions.json")
    before = {file: file.stat().st_mtime_ns for file in drawn}
    page = redraw(study).read_text()
    assert [file for file in drawn if file.stat().st_mtime_ns == before[file]] == []
    for experiment in Results(study).experiments:
        assert experiment in page and any(study.glob(f"figures/{experiment}/*.png"))
    assert all(file.read_bytes() == content for file, content in tables.items())


def test_every_config_key_and_word_is_still_known(recorded):
    assert set(recorded["config_keys"]) - set(values.config_keys()) == set()


@pytest.mark.slow
def test_the_ready_studies_are_still_planned(project, monkeypatch):
    monkeypatch.chdir(project)
    studies = sorted(project.glob("ready/*.yaml"))
    assert len(studies) == 11
    for file in studies:
        study = load_study({}, [file])
        assert {name for rule, name in Plan(study, Machine()).planned if rule == "table"} == set(study.experiments)


@pytest.mark.slow
def test_the_study_is_accepted_over_its_old_results_and_the_rules_keep_their_names(project):
    space = Workspace(project)
    assert "rule report:" in space.run("-n")
    listed = {line.partition(" ")[0] for line in space.run("--list-rules").splitlines()}
    assert set((project / "rules.txt").read_text().split()) <= listed


@pytest.mark.slow
def test_a_program_that_follows_the_docs_runs(project, tmp_path):
    (folder := tmp_path / "empty").mkdir()
    program = shutil.copytree(RELEASE, tmp_path / "release") / "program.py"
    for old, new in UPGRADE_STEPS.items():
        program.write_text(program.read_text().replace(old, new))
    command = [sys.executable, program, project / "tiny"]
    done = subprocess.run(command, cwd=folder, env=warm_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
