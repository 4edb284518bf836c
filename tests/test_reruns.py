"""What reruns after each kind of change, through the real Snakemake."""

import os
import re
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
import torch
import transformers
import yaml
from workspace import MODEL, Workspace, jobs_in

from probeline.api import Dump, Results
from probeline.errors import ProbelineError

SPLITS = ("train", "dev", "test")
REPORT = ["report:report"]
WHERE, USED = ["table:where", "figures:where"], ["table:used", "figures:used"]


def dumps(model="tiny", splits=SPLITS, kinds=("", "-random")):
    return ["check:disk", *(f"activations:{model}{kind}-{split}-unmasked-piece" for kind in kinds for split in splits)]


def probes(*properties, model="tiny"):
    return [f"probe:{model}{kind}-test-unmasked-{one}-linear" for kind in ("", "-random") for one in properties]


HEAD_PROBE = ["probe:tiny-test-unmasked-upos-linear"]
ERASURES = [f"{rule}:tiny-test-unmasked-upos-{one}" for rule in ("eraser", "intervention") for one in ("leace", "inlp")]
FITS = [*probes("upos", "deprel"), *HEAD_PROBE, *ERASURES, *WHERE, *USED, *REPORT]
MODEL_JOBS = ["model:tiny", "check:tiny", "check:tiny"]
PROPERTY_CHECKS = ["check:train-upos", "check:train-upos", "check:train-deprel"]


@pytest.fixture
def space(finished, tmp_path):
    return finished.copy(tmp_path)


def test_the_first_run_does_each_job_once(finished):
    parses = [f"parse:{split}" for split in SPLITS]
    assert jobs_in(finished.first_run) == Counter([*parses, *MODEL_JOBS, *PROPERTY_CHECKS, *dumps(), *FITS])


def test_no_change(space):
    assert "Nothing to be done" in space.run()


def test_a_comment_or_the_key_order(space):
    text = yaml.safe_dump(space.config, sort_keys=True)
    assert text != (space.folder / "study.yaml").read_text()
    (space.folder / "study.yaml").write_text(f"# a comment\n{text}")
    assert not space.planned()


def test_device_threads_or_batch_budget(space):
    space.config["compute"] = {"device": "cuda:1", "threads": 3, "batch_tokens": 77}
    space.save()
    assert not space.planned(cores=7)


def test_a_default_written_out(space):
    space.config["experiments"]["used"]["erasers"] = ["leace", {"method": "inlp", "max_rounds": 100}]
    space.save()
    assert not space.planned()


def test_time_stamps_of_data_and_weights(space):
    for file in ("train.conllu", "tiny/model.safetensors"):
        (space.folder / file).touch()
    assert not space.planned()


def test_a_fresh_copy_of_the_code_with_a_new_comment(space):
    space.edit_code("models/extraction.py", "\n# a comment\n")
    assert not space.planned()


def test_a_figure_setting(space):
    space.config["figures"] = {"dpi": 72}
    space.save()
    assert jobs_in(space.run()) == Counter(["figures:where", "figures:used", *REPORT])
    assert not space.planned()


def test_the_plotting_code(space):
    space.edit_code("exhibits/style.py")
    assert space.planned() == Counter(["figures:where", "figures:used", *REPORT])


def test_a_probe_setting(space):
    space.config["experiments"]["where"]["probes"] = [{"method": "linear", "penalties": [0.1]}]
    space.save()
    assert space.planned() == Counter([*probes("upos", "deprel"), *WHERE, *REPORT])


def test_the_probes_code(space):
    space.edit_code("probes/lbfgs.py")  # erasers are tested with fresh probes, so they follow
    assert space.planned() == Counter(FITS)


def test_one_erasers_code(space):
    space.edit_code("erasers/leace.py")
    assert space.planned() == Counter([*(job for job in ERASURES if "leace" in job), *USED, *REPORT])


def test_one_more_property(space):
    space.config["experiments"]["where"]["properties"].append("feats.Number")
    space.save()
    assert jobs_in(space.run()) == Counter(["check:train-feats.Number", *probes("feats.Number"), *WHERE, *REPORT])


def test_one_more_model(space, folder_of):
    space.config["models"]["other"] = {"path": str(folder_of("gpt2"))}
    space.config["experiments"]["where"]["models"] = [MODEL, "other"]
    space.save()
    new = ["model:gpt2", "check:gpt2", *dumps("gpt2"), *probes("upos", "deprel", model="gpt2")]
    assert space.planned() == Counter([*new, *WHERE, *REPORT])


def test_one_more_experiment(space):
    space.config["experiments"]["more"] = space.config["experiments"]["where"] | {"properties": ["upos", "xpos"]}
    space.save()
    assert space.planned() == Counter(["check:train-xpos", *probes("xpos"), "table:more", "figures:more", *REPORT])


def test_another_study_with_other_names_shares_all_dumps_and_fits(space):
    where = space.config["experiments"]["where"] | {"models": ["m"], "datasets": ["d"]}
    models, datasets = {"m": space.config["models"][MODEL]}, {"d": space.config["datasets"]["NA"]}
    space.config = {"name": "second", "models": models, "datasets": datasets, "experiments": {"e": where}}
    space.save()
    assert space.planned() == Counter(["check:disk", "table:e", "figures:e", *REPORT])


def test_a_data_files_content_even_with_its_old_size_and_time(space):
    file = space.folder / "dev.conllu"
    before = file.stat()
    file.write_text(file.read_text().replace("The", "Teh"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert space.planned() == Counter(["parse:dev", *PROPERTY_CHECKS, *dumps(splits=["dev"]), *FITS])


def test_a_model_folders_weights(space):
    network = transformers.AutoModelForMaskedLM.from_pretrained(space.folder / "tiny")
    with torch.no_grad():
        network.bert.encoder.layer[0].output.dense.bias += 1
    network.save_pretrained(space.folder / "tiny")
    assert space.planned() == Counter([*MODEL_JOBS, *dumps(), *FITS])


def test_a_new_version_of_extraction(space):
    space.edit_code("jobs/model_jobs.py", "OnModel):\n    version = 99", old="OnModel):\n    version = 1")
    assert space.planned() == Counter([*dumps(), *FITS])


def test_other_code_in_loading_and_extraction_reruns_no_model_and_no_dump(space):
    space.edit_code("models/extraction.py")
    space.edit_code("models/loading.py")
    assert not [job for job in space.planned() if job.startswith(("model:", "activations:", "probe:"))]


def test_a_changed_default_reruns_what_uses_it_even_within_another_method(space):
    steered = {"erasers": [{"method": "alterrep", "toward": "NOUN"}]}
    space.config["experiments"]["steered"] = space.config["experiments"]["used"] | steered
    space.save()
    before = set(re.findall(r"output: results/cache/erasers/(\S+)", space.run("-n")))
    space.edit_code("erasers/inlp_settings.py", "PositiveFloat = 1e-3", old="PositiveFloat = 1e-4")
    after = set(re.findall(r"output: results/cache/erasers/(\S+)", planned := space.run("-n")))
    assert len(before) == 1 and before.isdisjoint(after)
    assert sorted(name.split("-")[-2] for name in after) == ["alterrep", "inlp"]
    assert not [job for job in jobs_in(planned) if job.startswith(("activations:", "probe:")) or "leace" in job]


def test_a_corrected_label_reruns_the_fits_of_its_column_and_no_dump(space):
    file = space.folder / "test.conllu"
    file.write_text(file.read_text().replace("\tdet\t", "\tamod\t", 1))
    ran = jobs_in(space.run())
    assert [job for job in ran if job.startswith(("activations", "probe", "eraser", "intervention"))] != []
    assert {job for job in ran if not job.startswith(("check", "parse", "table", "figures", "report"))} == {
        *probes("deprel")
    }


def test_a_copy_without_time_stamps_or_snakemakes_records_and_a_move(finished, tmp_path):
    subprocess.run(["cp", "-r", finished.folder, tmp_path / "copy"], check=True)
    for number, file in enumerate(sorted((tmp_path / "copy").rglob("*"), key=lambda file: "cache" in file.parts)):
        os.utime(file, (1e9 + number, 1e9 + number))  # the results look older than what they were made from
    assert "Nothing to be done" in Workspace(tmp_path / "copy").run()
    shutil.rmtree(tmp_path / "copy/.snakemake")
    moved = Workspace((tmp_path / "copy").rename(tmp_path / "moved"))
    assert not moved.planned()
    moved.config["figures"] = {"dpi": 72}
    moved.save()
    assert {job.partition(":")[0] for job in moved.planned()} <= {"table", "figures", "report"}


def test_another_seed_keeps_the_trained_models_dumps(space):
    space.config["seed"] = 1
    space.save()
    assert space.planned() == Counter([*dumps(kinds=["-random"]), *FITS])


def test_a_table_follows_the_config_even_without_snakemakes_records(space):
    shutil.rmtree(space.folder / ".snakemake")
    space.config["experiments"]["where"]["properties"] = ["upos"]
    space.save()
    assert space.planned() == Counter([*WHERE, *USED, *REPORT])


def test_going_back_to_an_earlier_config_restores_its_table(space):
    original = space.table("where").read_bytes()
    for properties in (["upos"], ["upos", "deprel"]):
        space.config["experiments"]["where"]["properties"] = properties
        space.save()
        assert jobs_in(space.run("--rerun-triggers", "mtime")) == Counter([*WHERE, *REPORT])
        assert (space.table("where").read_bytes() == original) == (len(properties) == 2)


def test_a_dry_run_of_another_config_changes_nothing(space):
    for dpi, expected in ((72, 3), (200, 0)):
        space.config["figures"] = {"dpi": dpi}
        space.save()
        assert space.planned().total() == expected


def test_the_defaults_of_the_probes_that_test_an_erasure(space):
    space.edit_code("probes/linear_settings.py", "\nLinear.arguments = {'tolerance': 0.1}\n")
    assert space.planned() == Counter(FITS)


def test_two_files_with_one_content_get_their_own_job_files(space):
    shutil.copy(space.folder / "dev.conllu", space.folder / "twin.conllu")
    space.config["datasets"]["twin"] = space.config["datasets"]["NA"] | {"dev": "twin.conllu"}
    space.config["experiments"]["where"]["datasets"] = ["NA", "twin"]
    space.save()
    assert "parse:twin-dev" in space.planned()
    assert len(list(space.folder.glob(".snakemake/probeline/jobs/parse-*"))) == 4


def test_deleted_dumps_are_not_remade_until_needed(space):
    shutil.rmtree(space.folder / "results/cache/activations")
    assert not space.planned()
    space.config["experiments"]["where"]["measures"] = ["macro_f1"]
    space.save()
    assert not [job for job in space.planned() if job.startswith(("probe:", "eraser:", "intervention:"))]


def test_one_more_layer_leaves_the_others_alone(space):
    (dump,) = space.folder.glob("results/cache/activations/tiny-random-dev-*")
    shards = {file: file.stat().st_mtime_ns for file in dump.glob("shard-*")}
    assert list(Dump(dump).widths) == ["0", "1", "2", "3"]
    space.config["models"][MODEL]["layers"] = ["head"]
    space.save()
    assert jobs_in(space.run()).keys() - {"check:disk", "check:tiny", *WHERE, *USED, *REPORT} == {
        *dumps(kinds=["-random"])[1:]
    }
    assert list(Dump(dump).widths) == ["0", "1", "2", "3", "head"]
    assert {file: file.stat().st_mtime_ns for file in shards} == shards


def test_results_makes_the_rows_that_were_deleted_or_never_needed(space):
    def rows(layer):
        return Results(space.folder / "results/study").rows("where", "dev", layer, property="upos")[0]

    before = {layer: rows(layer) for layer in (2, "head")}
    shutil.rmtree(space.folder / "results/cache/activations")
    assert np.array_equal(rows(-2), before[2])
    (dump,) = space.folder.glob("results/cache/activations/*")
    assert list(Dump(dump).widths) == ["2"]
    assert np.array_equal(rows("head"), before["head"])
    with pytest.raises(ProbelineError, match="layer 9"):
        rows(9)


def test_a_deleted_or_cut_result_comes_back_and_an_edited_one_stays(space):
    study = space.folder / "results/study"
    (figure,), methods = study.glob("figures/where/*.pdf"), study / "latex/methods.tex"
    whole = {file: file.read_bytes() for file in (figure, space.table("used"), study / "report.html")}
    figure.unlink()
    space.table("used").write_bytes(whole[space.table("used")][:999])
    methods.write_text("mine")
    assert jobs_in(space.run("results/study/report.html")) == Counter(["figures:where", *USED, *REPORT])
    assert {file: file.read_bytes() for file in whole} == whole and methods.read_text() == "mine"
    assert not space.planned()


def test_another_config_of_the_same_name_is_refused(space):
    (space.folder / "german").mkdir()
    other = shutil.copy(space.folder / "study.yaml", space.folder / "german")
    assert "holds the results of study.yaml" in space.snakemake("-n", config=other).stdout.splitlines()[-1]
