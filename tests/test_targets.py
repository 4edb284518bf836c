"""What a command can ask for, and what says which file is which."""

from collections import Counter

import pytest
import yaml
from workspace import MODEL, jobs_in

from probeline.store.table import read_table
from probeline.store.tsv import read_tsv
from probeline.study.load import load_study


@pytest.fixture
def space(finished, tmp_path):
    return finished.copy(tmp_path)


def test_a_figure_a_table_and_the_methods_are_targets_and_come_back(space):
    study = space.folder / "results/study"
    files = [min(study.glob("figures/where/*.pdf")), study / "tables/used/verdicts.tsv", study / "latex/methods.tex"]
    whole = [file.read_bytes() for file in files]
    for file in files:
        file.unlink()
    first, *others = (str(file.relative_to(space.folder)) for file in files)
    assert jobs_in(space.run(first)) == Counter(["figures:where"])
    space.run(*others)
    assert [file.read_bytes() for file in files] == whole
    assert space.snakemake("-n", "results/study/figures/where/none.pdf").returncode
    assert space.probeline("run", "study.yaml", files[1], "results/study/jobs.tsv").stdout == "Nothing to be done.\n"
    assert "error: 'wher' is no target" in space.probeline("run", "study.yaml", "wher").stdout


def test_an_experiment_is_a_target_even_if_it_is_named_like_a_rule(space):
    experiments = space.config["experiments"]
    experiments |= {"probe": experiments["where"], "other": experiments["where"]}
    space.save()
    assert jobs_in(space.run("-n", "other")) == Counter(["table:other", "figures:other"])
    planned = space.probeline("run", "study.yaml", "probe", "-n").stdout
    assert jobs_in(planned) == Counter(["table:probe", "figures:probe"]), planned


def test_the_listing_says_what_each_cached_file_is_for(finished):
    jobs = read_tsv(finished.folder / "results/study/jobs.tsv", dtype=str)
    assert all((finished.folder / file).exists() for file in [*jobs.file, *jobs.log])
    heavy = {*finished.folder.glob("results/cache/probes/*"), *finished.folder.glob("results/cache/activations/*")}
    assert heavy <= {finished.folder / file for file in jobs.file}
    (eraser,) = jobs[(jobs.rule == "eraser") & (jobs.method == "leace")].to_dict("records")
    assert {"experiments": "used", "model": MODEL, "dataset": "NA", "property": "upos"}.items() <= eraser.items()
    assert eraser["file"] in read_table(finished.table("used")).provenance["inputs"]
    assert set(jobs[jobs.rule == "probe"].model) == {MODEL, f"{MODEL} (random weights)"}


def test_each_job_has_a_benchmark_from_its_own_process(finished):
    (file,) = finished.folder.glob("results/logs/activations/tiny-train-*.tsv")
    (used,) = read_tsv(file).to_dict("records")
    assert 200 < used["max_rss"] < used["estimated_mb"]  # the process that Snakemake sees takes 20 MB
    assert used["cpu_time"] > 0 and used["estimated_s"] > 0


def test_the_first_file_names_the_study_and_later_ones_override_it(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(finished.folder)
    (camera := tmp_path / "camera.yaml").write_text(yaml.safe_dump({"figures": {"dpi": 600}}))
    study = load_study({}, [finished.folder / "study.yaml", camera])
    assert (study.name, study.figures.dpi) == ("study", 600)
