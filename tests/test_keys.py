"""Which keys each kind of change leaves alone. tests/test_reruns.py shows that Snakemake follows the keys."""

import ast
import shutil
from pathlib import Path

import pandas as pd
import pytest
from builders import sample
from workspace import ROOT

from probeline.jobs import fingerprints
from probeline.jobs.machine import Machine
from probeline.jobs.model_jobs import DumpJob, TrainJob
from probeline.jobs.syntax import syntax_of
from probeline.study.load import load_study
from probeline.study.plan import Plan

STUDY = """
models:
  m: {path: model}
  tuned: {path: model, train: {dataset: d, steps: 2, property: genre}}
  family: {path: model, seeds: 3, train: {dataset: d, steps: 2}}
datasets: {d: {path: words.csv, sentence_id: sentence_id}}
experiments:
  where: {kind: probe, models: [m, tuned, family], datasets: d, properties: [upos, length], layers: [1]}
  used: {kind: amnesic, models: m, datasets: d, properties: upos, erasers: leace}
  within: {kind: amnesic, models: m, datasets: d, properties: length, given: genre, erasers: leace}
"""
FITS = ("probe", "eraser", "intervention")


@pytest.fixture(autouse=True)
def words(tmp_path, monkeypatch):
    """A study that can be planned, in the working directory. No two of its columns go together."""
    monkeypatch.chdir(tmp_path)
    Path("model").mkdir()
    Path("model/config.json").write_text("{}")
    Path("model/model.safetensors").write_bytes(bytes(100))
    Path("study.yaml").write_text(STUDY)
    rows = [
        (number, word, "noun" if tag == "NOUN" else "other", f"l{place % 2}", f"g{number % 3}", f"n{number % 2}")
        for number, (sentence, labels) in enumerate(sample("train")[:120])
        for place, (word, tag) in enumerate(zip(sentence.words, labels["upos"], strict=True))
    ]
    frame = pd.DataFrame(rows, columns=["sentence_id", "word", "upos", "length", "genre", "note"])
    frame.to_csv("words.csv", index=False)
    return frame


def plan(**overrides):
    return Plan(load_study(overrides, [Path("study.yaml")]), Machine())


def new_in(after, before, *rules):
    """The jobs of these rules whose keys are new, each as its rule and the property or model that it is about."""
    old = {planned.key for planned in before.planned.values()}
    jobs = (planned.job for planned in after.planned.values() if planned.key not in old and planned.job.rule in rules)
    return {(job.rule, job.about.get("property") or job.about["model"]) for job in jobs}


def heavy_after(frame, name="words.csv"):
    before = plan()
    frame.to_csv(name, index=False)
    after = plan(datasets={"d": {"path": name}})
    assert {planned.key for planned in after.planned.values() if planned.job.rule == "table"}.isdisjoint(
        planned.key for planned in before.planned.values()
    )
    return new_in(after, before, "model", "train", "activations", *FITS)


def corrected(frame, column):
    """Another label in one word of every sentence, and so in every split."""
    first = ~frame.sentence_id.duplicated()
    return frame.assign(**{column: frame[column].mask(first, frame[column].iloc[-1])})


def test_a_corrected_label_reruns_the_fits_of_its_property_alone(words):
    assert heavy_after(corrected(words, "upos")) == {(rule, "upos") for rule in FITS}


def test_a_corrected_stratum_reruns_the_fits_within_it_and_the_model_that_learned_it(words):
    changed = heavy_after(corrected(words, "genre"))
    assert {(rule, "length") for rule in ("eraser", "intervention")} | {("train", "tuned")} <= changed
    assert {about for rule, about in changed if rule in ("model", "train", "activations")} == {
        "tuned",
        "tuned (random weights)",
    }
    assert ("eraser", "upos") not in changed


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: corrected(frame, "note"),
        lambda frame: frame.assign(more=frame.index % 5),
        lambda frame: frame.drop(columns="note"),
        lambda frame: frame[frame.columns[::-1]],
    ],
    ids=["another label", "a new column", "a column less", "another order"],
)
def test_a_column_that_no_fit_reads_reruns_none(words, change):
    assert heavy_after(change(words)) == set()


def test_a_renamed_file_reruns_no_dump_and_no_fit(words):
    assert heavy_after(words, "renamed.csv") == set()


def test_a_new_column_that_becomes_an_erasures_strata_reruns_that_erasure_alone(words):
    rival = words.upos.mask(words.index % 5 == 0, words.upos.map({"noun": "other", "other": "noun"}))
    assert heavy_after(words.assign(rival=rival)) == {("eraser", "upos"), ("intervention", "upos")}


def test_a_corrected_word_reruns_its_dumps(words):
    assert ("activations", "m") in heavy_after(words.replace({"word": {"the": "teh"}}))


def test_a_moved_folder_has_the_same_keys_even_with_absolute_paths(tmp_path_factory, monkeypatch):
    def keys():
        here = {
            "models": {"m": {"path": f"{Path.cwd()}/model"}},
            "datasets": {"d": {"path": f"{Path.cwd()}/words.csv"}},
        }
        return {id: planned.key for id, planned in plan(**here).planned.items()}

    before = keys()
    monkeypatch.chdir(shutil.copytree(Path.cwd(), tmp_path_factory.mktemp("elsewhere") / "moved"))
    assert keys() == before


def test_a_dump_has_the_layers_that_its_readers_need_and_another_layer_keeps_its_key():
    def layers(found):
        return {job.output: job.layers for job in found.jobs(DumpJob) if job.about["model"] == "tuned"}

    before, after = plan(), plan(experiments={"where": {"layers": [1, 3]}})
    assert len(layers(before)) == 3 and layers(before) == {dump: [1] for dump in layers(after)}
    assert list(layers(after).values()) == [[1, 3]] * 3
    assert list(layers(plan(models={"tuned": {"layers": ["head"]}})).values()) == [[1, "head"]] * 3


def test_the_members_of_a_family_share_their_dump_with_random_weights():
    dumps = [job for job in plan().jobs(DumpJob) if job.about["model"].startswith("family")]
    assert [sum(job.random_seed is None for job in dumps), sum(job.random_seed is not None for job in dumps)] == [9, 3]


def test_a_training_that_was_lost_gives_new_keys_to_all_that_follows():
    before = plan()
    (lost,) = (before.maker(job.output).key for job in before.jobs(TrainJob) if job.about["model"] == "tuned")
    changed = new_in(Plan(before.study, Machine(), {lost}), before, "train", "activations", "probe")
    assert {("train", "tuned"), ("activations", "tuned"), ("probe", "upos")} <= changed
    assert ("activations", "m") not in changed


@pytest.mark.slow
def test_rewording_every_message_changes_no_key(tmp_path, monkeypatch):
    before, reworded = plan(), 0
    for file in shutil.copytree(ROOT / "src", tmp_path / "src").rglob("*.py"):
        tree = ast.parse(file.read_bytes())
        for raised in (node for node in ast.walk(tree) if isinstance(node, ast.Raise)):
            for text in ast.walk(raised):
                if isinstance(text, ast.Constant) and isinstance(text.value, str) and " " in text.value:
                    text.value, reworded = f"{text.value} (reworded)", reworded + 1
        file.write_text(ast.unparse(tree))
    monkeypatch.setattr(fingerprints, "SOURCE", tmp_path / "src")
    after = plan()
    assert reworded > 500
    assert [id for id, planned in before.planned.items() if planned.key != after.planned.get(id, planned).key] == []
    assert after.planned.keys() == before.planned.keys()


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ('"too few"', 'f"only {n}"', False),
        ('"Add rows."', '"Add more."', False),
        ('"""Halve it."""', "# a comment", False),
        ("n < 2", "n < 3", True),
        ("ProbelineError", "ValueError", True),
        ('"half"', '"third"', True),
    ],
)
def test_what_counts_as_a_change_of_code(old, new, counts):
    code = """def halve(n):
        \"""Halve it.\"""
        fix = "Add rows."
        kind = "half"
        if n < 2:
            raise ProbelineError("too few", fix, kind)
        return n / 2, kind
    """
    Path("a.py").write_text(code)
    Path("b.py").write_text(code.replace(old, new))
    assert old in code and (syntax_of(Path("a.py")) != syntax_of(Path("b.py"))) == counts
