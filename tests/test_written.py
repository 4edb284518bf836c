"""Only what probeline wrote is replaced or removed, and a folder has one owner."""

import json
import os
import random
import shutil
import tarfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from probeline.errors import ProbelineError
from probeline.store import written
from probeline.store.unrecorded import start_record
from probeline.store.written import is_current, place_of
from probeline.study.load import for_snakemake, name_in, origin_of
from probeline.study.ownership import claim, require_unclaimed

TABLE = ["tables/e.tsv", "tables/e/provenance.json"]
ENTRIES = {
    "table-e": (TABLE, []),
    "figures-e": (["figures/e/a.png", "figures/e/captions.json"], ["table-e"]),
    "report": (["report.html", "latex/methods.tex"], ["table-e"]),
}


def put(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def publish(folder, name, version, paths=None):
    shutil.rmtree(draft := folder.with_name("draft"), ignore_errors=True)
    put(draft, {path: f"{path} of run {version}\n" for path in paths or ENTRIES[name][0]})
    written.publish(draft, folder, name, str(version), ENTRIES[name][1])


def run(folder, version):
    for name in ENTRIES:
        if not is_current(folder, name, str(version)):
            publish(folder, name, version)


def texts(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and written.RECORD not in file.parts)
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


@pytest.fixture
def folder(tmp_path):
    run(tmp_path / "study", 1)
    return tmp_path / "study"


def test_a_rerun_replaces_and_removes_our_files_and_no_other(folder):
    mine = dict.fromkeys(["latex/.git/HEAD", "latex/main.tex", "figures/e/b.pdf", "tables/e/notes.tsv"], "mine")
    put(folder, mine)
    publish(folder, "figures-e", 2, ["figures/e/c.png"])
    assert {path for path in texts(folder) if path.startswith("figures")} == {"figures/e/b.pdf", "figures/e/c.png"}
    run(folder, 3)
    ours = {path: f"{path} of run 3\n" for paths, _ in ENTRIES.values() for path in paths}
    assert texts(folder) == ours | mine


@pytest.mark.parametrize("path", ["report.html", "latex/methods.tex", "figures/e/a.png"])
def test_an_edited_file_stays_and_ours_goes_beside_it_until_it_is_removed(folder, path):
    put(folder, {path: "edited"})
    for version in (1, 2):
        run(folder, version)
        assert texts(folder)[path] == "edited"
        assert texts(folder)[path.replace(".", ".new.")] == f"{path} of run {version}\n"
    assert place_of(folder, "report", "report.html").name == "report" + ".new" * (path == "report.html") + ".html"
    (folder / path).unlink()
    run(folder, 2)
    assert texts(folder)[path] == f"{path} of run 2\n" and not [*folder.rglob("*.new.*")]


@pytest.mark.parametrize("path,text", [("tables/e.tsv", "edited"), ("tables/e.tsv", "tab"), ("report.html", "rep")])
def test_a_changed_table_or_a_cut_file_is_set_aside_and_made_again(folder, path, text):
    whole = texts(folder)
    put(folder, {path: text})
    run(folder, 1)
    assert texts(folder) == whole | {f"set-aside/{path}": text}


def test_no_sequence_of_edits_and_runs_loses_a_word_of_the_users(folder):
    draw, mine = random.Random(0), set()
    paths = [path for paths, _ in ENTRIES.values() for path in paths] + ["report.new.html", "latex/main.tex"]
    for step in range(80):
        if draw.random() < 0.5:
            put(folder, {draw.choice(paths): f"mine {step}"})
            mine = {text for text in texts(folder).values() if text.startswith("mine")}
        else:
            run(folder, version := draw.randrange(3))
            assert mine <= {*texts(folder).values()}
            assert place_of(folder, "report", "report.html").read_text() == f"report.html of run {version}\n"


def test_wherever_a_run_is_interrupted_no_report_outlives_its_table(folder, monkeypatch, tmp_path):
    run(tmp_path / "undisturbed", 2)
    for last in count():
        copy, steps = shutil.copytree(folder, tmp_path / f"copy{last}"), count()

        def dying(change, steps=steps, last=last):
            def changed(*arguments, **options):
                if "draft" not in str(arguments[0]) and "dir_fd" not in options and next(steps) >= last:
                    raise KeyboardInterrupt
                return change(*arguments, **options)

            return changed

        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            for name in ("rename", "replace", "unlink"):
                patch.setattr(os, name, dying(getattr(os, name)))
            run(copy, 2)
            break
        left = texts(copy)
        if made := {text[-2] for path, text in left.items() if path not in TABLE}:
            assert made == {left[path][-2] for path in TABLE} and len(made) == 1
        run(copy, 2)
        assert texts(copy) == texts(tmp_path / "undisturbed") and not [*copy.rglob("*.partial")]
    assert last > 15


def test_a_folder_without_a_record_loses_no_file(tmp_path):
    indexes = {
        "tables/e/provenance.json": {
            "format": "probeline-table",
            "experiment": {},
            "cells": [{"items": {"p": "p.gz"}}],
        },
        "figures/e/captions.json": {"format": "probeline-figures", "captions": {"a": "", "gone": ""}},
    }
    old = {path: json.dumps(index) for path, index in indexes.items()}
    old |= dict.fromkeys(["tables/e.tsv", "tables/e/p.gz", "figures/e/a.png", "figures/e/gone.png"], "old, or edited")
    old |= {"report.html": "<title>study · probeline</title>", "latex/methods.tex": "% Written by probeline, which"}
    mine = {"latex/main.tex": "mine", "latex/copy.tex": old["latex/methods.tex"], "figures/e/b.png": "mine"}
    put(folder := tmp_path / "study", old | mine)
    start_record(folder)
    publish(folder, "table-e", 1)
    assert not (folder / "report.html").exists()
    run(folder, 1)
    run(tmp_path / "fresh", 1)
    assert texts(folder) == texts(tmp_path / "fresh") | mine | {f"set-aside/{path}": old[path] for path in old}


@pytest.mark.parametrize(
    "stem,name", [("a" * 41, "a" * 41), ("русский", "русский"), ("it's a $tudy", "it_s_a_tudy"), ("e\u0301", "é")]
)
def test_a_study_is_named_by_its_whole_stem(stem, name, tmp_path):
    (file := tmp_path / f"{stem}.yaml").write_text("seed: 0")
    assert name_in([file]) == name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_another_configs_folder_is_refused_unless_that_config_has_left_it(tmp_path, monkeypatch, encoding):
    english, german, results = Path("english/study.yaml"), Path("german/study.yaml"), Path("results/study")
    for config in (english, german):
        (tmp_path / "project" / config).parent.mkdir(parents=True)
        (tmp_path / "project" / config).write_text("seed: 0", encoding=encoding)
    monkeypatch.chdir(tmp_path / "project")
    claim(results, [origin_of(for_snakemake(english).absolute())])
    require_unclaimed(results, [german])  # there is nothing to lose yet
    run(results, 1)
    monkeypatch.chdir((tmp_path / "project").rename(tmp_path / "moved"))
    require_unclaimed(results, [english.absolute()])
    with pytest.raises(ProbelineError, match=r"holds the results of english/study\.yaml"):
        require_unclaimed(results, [origin_of(for_snakemake(german).absolute())])
    english.write_text("name: english")
    require_unclaimed(results, [german])
    english.unlink()
    require_unclaimed(results, [german])


def test_two_projects_that_link_to_one_results_folder_do_not_share_a_name(tmp_path, monkeypatch):
    (tmp_path / "results").mkdir()
    for language in ("german", "english"):
        put(tmp_path, {f"{language}/study.yaml": "seed: 0"})
        (tmp_path / language / "results").symlink_to(tmp_path / "results")
    monkeypatch.chdir(tmp_path / "english")
    run(results := Path("results/study"), 1)
    claim(results, [Path("study.yaml")])
    require_unclaimed(results, [Path("study.yaml")])
    monkeypatch.chdir(tmp_path / "german")
    with pytest.raises(ProbelineError, match=r"holds the results of \.\./english/study\.yaml"):
        require_unclaimed(results, [Path("study.yaml")])


def test_overrides_may_come_and_go_but_two_that_change_the_results_are_two_studies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["base.yaml", "en/study.yaml", "de/study.yaml", "named.yaml", "gpu.yaml"]
    put(tmp_path, dict.fromkeys(names, "seed: 0") | {"named.yaml": "name: study", "gpu.yaml": "compute: {}"})
    base, english, german, named, gpu = map(Path, names)
    run(results := Path("results/study"), 1)
    claim(results, [base, english])
    with pytest.raises(ProbelineError, match="holds the results"):
        require_unclaimed(results, [base, german])
    require_unclaimed(results, [base])
    claim(results, [named, gpu])
    require_unclaimed(results, [named, german])


def test_every_file_of_the_pinned_release_is_known_and_no_other(tmp_path):
    with tarfile.open(Path(__file__).with_name("release") / "project.tar.xz") as archive:
        archive.extractall(tmp_path, [file for file in archive if "results/study" in file.name], filter="data")
    folder = tmp_path / "results/study"
    theirs = {file.relative_to(folder).as_posix() for file in folder.rglob("[!.]*") if file.is_file()}
    put(folder, dict.fromkeys([f"{Path(path).parent}/mine{Path(path).suffix}" for path in theirs], "mine"))
    start_record(folder)
    recorded = {path for name in written.entry_names(folder) for path in written.read_entry(folder, name).files}
    assert recorded == theirs and len(theirs) > 50
