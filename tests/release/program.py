"""A user's program, written from the docs of release a2735b6. Run it in an empty folder, and name a model's folder.

It compares no fit with the release's digits, since methods may improve.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import h5py
import numpy as np
import torch
import transformers
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import probeline
from probeline.api import (
    InlpEraser,
    LeaceEraser,
    LinearProbe,
    LowRankProbe,
    MeanDifferenceProbe,
    MeanProjectionEraser,
    MlpProbe,
    ProbelineError,
    Results,
    RidgeProbe,
    RlaceEraser,
    SparseProbe,
)
from probeline.erasers.edit import Edit
from probeline.store.dump import Dump
from probeline.store.table import read_table
from probeline.store.tsv import read_tsv

SAMPLE = Path(probeline.__file__).parent / "corpus" / "sample"
SPLITS = {"train": 200, "dev": 50, "test": 50}
STUDY = """
models:
  tiny: {path: tiny}
datasets:
  sample: {source: ud, treebank: UD_Sample-Tiny, release: r2.16}
experiments:
  where:
    kind: probe
    models: [tiny]
    datasets: [sample]
    properties: [upos]
    layers: [1]
    random_model: false
    probes: [linear, {method: "mine.py:Vote", options: {k: 15}}, "more.py:Frequencies"]
    measures: ["mine.py:margin", {method: "more.py:sizes", options: {unit: 10}}]
  used:
    kind: amnesic
    models: [tiny]
    datasets: [sample]
    properties: [upos]
    layers: [1, head]
    erasers: [leace]
    draws: 2
exhibits:
  table1: {show: summary, experiments: [used]}
figures: {dpi: 50, formats: [png]}
"""
SNAKEFILE = """
from probeline import SNAKEFILE

module probeline:
    snakefile: SNAKEFILE
    config: {"configfile": "mine.yaml"}

use rule * from probeline as probeline_*

rule paper:
    default_target: True
    input: "results/mine/tables/where.tsv"
    output: "where.tsv"
    shell: "cp {input} {output}"
"""


def command(name, *arguments):
    program = Path(sys.executable).with_name(name)
    done = subprocess.run([program, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


def prepare(model):
    """The treebank is a part of the bundled sample, in a mirror."""
    shutil.copytree(model, "tiny")
    for file in ("mine.py", "more.py"):
        shutil.copy(Path(__file__).with_name(file), file)
    Path("mine.yaml").write_text(STUDY)
    tags = Path("mirror/github.com/UniversalDependencies/UD_Sample-Tiny/archive/refs/tags")
    tags.mkdir(parents=True)
    with tarfile.open(tags / "r2.16.tar.gz", "w:gz") as archive:
        for split, count in SPLITS.items():
            text = b"\n\n".join((SAMPLE / f"{split}.conllu").read_bytes().split(b"\n\n")[:count]) + b"\n\n"
            member = tarfile.TarInfo(f"UD_Sample-Tiny-r2.16/en_tiny-ud-{split}.conllu")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    os.environ["PROBELINE_MIRROR"] = str(Path("mirror").resolve())


def commands():
    assert (SAMPLE / "reviews.csv").read_text().startswith("text,sentiment,gender,template,split")
    command("probeline", "init", "start.yaml")
    command("probeline", "init", "like.yaml", "--like", "amnesic-small")
    assert "experiments:" in Path("start.yaml").read_text() and "amnesic" in Path("like.yaml").read_text()
    assert "upos" in command("probeline", "check", "mine.yaml")
    command("probeline", "fetch", "mine.yaml")
    said = command("probeline", "run", "mine.yaml", "--cores", "1", "--set-resources", "probe:mem_mb=32000")
    assert "mem_mb=32000" in said and said.strip().endswith("results/mine/report.html")
    assert "Nothing to be done" in command("probeline", "run", "mine.yaml", "table1", "-n")
    for file in ("latex/methods.tex", "latex/references.bib", "exhibits/table1.tex", "figures/where/captions.json"):
        assert Path("results/mine", file).stat().st_size

    shutil.copytree("results/mine/tables", "paper/study/tables")
    Path("camera.yaml").write_text("figures: {width: one_column, font: serif, titles: false, formats: [svg], dpi: 50}")
    command("probeline", "redraw", "paper/study", "--configfile", "camera.yaml")
    assert Path("paper/study/report.html").is_file() and any(Path().glob("paper/study/figures/where/*.svg"))


def module():
    Path("Snakefile").write_text(SNAKEFILE)
    command("snakemake", "--cores", "1", "--rerun-incomplete")
    assert Path("where.tsv").read_bytes() == Path("results/mine/tables/where.tsv").read_bytes()


def tables():
    rows, provenance = read_table("results/mine/tables/where.tsv")
    rows = rows[(rows.split == "test") & (rows.condition == "probe")]
    accuracy = rows[(rows.metric == "accuracy") & (rows.group == "all")].set_index("method")
    assert set(accuracy.index) == {"linear", "Vote", "Frequencies"}
    assert (accuracy.ci_low <= accuracy.value).all() and (accuracy.value <= accuracy.ci_high).all()
    assert accuracy.value["Vote"] > accuracy.value["Frequencies"]
    assert 0 < rows[(rows.metric == "margin") & (rows.method == "linear")].value.item() < 1
    tens = rows[(rows.metric == "scored_rows") & (rows.method == "linear") & (rows.step == "10")]
    assert np.isclose(10 * tens.value.item(), accuracy.n["linear"])

    (cell,) = provenance["cells"]
    items = read_tsv(Path("results/mine/tables/where", cell["items"]["probe"]))
    assert {"row", "sentence", "word", "cluster", "form", "label", "majority", "word_identity"} <= set(items)
    assert np.isclose(100 * (items["probe:Vote:1"] == items.label).mean(), accuracy.value["Vote"], atol=1e-3)

    # A stored probe, read with plain h5py, predicts what the per-item file says.
    (index,) = Path().glob("results/cache/activations/tiny-*-test-unmasked-word-*/index.h5")
    with h5py.File(index) as dump, h5py.File(cell["files"]["probes"]["linear"]) as file:
        x, probe = dump["layers/1"][:], {name: part[()] for name, part in file["layers/1/probe"].items()}
        assert len(x) == len(dump["sentence"]) == len(dump["word"]) == len(dump["token"]) == len(dump["target"])
        assert json.loads(file.attrs["info"])["provenance"] and file.attrs["format"] == "probeline-probe"
        logits = (x - probe["mean"]) @ probe["coef"].T + probe["intercept"]
        predicted = file["classes"].asstr()[:][probe["classes"][logits.argmax(axis=1)]]
    assert (predicted[items.row] == items["probe:linear:1"]).mean() > 0.99
    assert np.array_equal(Dump(index.parent).read(1), x)
    return accuracy.value["linear"], index.parent


def notebook(accuracy):
    results = Results("results/mine")
    assert sorted(results.experiments) == ["used", "where"] and len(results.table("where"))
    assert {"verdict", "reason", "warning", "p_value"} <= set(results.verdicts("used"))
    train, dev, test = (results.rows("where", split, layer=1, property="upos") for split in SPLITS)
    before = LinearProbe().fit(*train, dev=dev).score(*test)
    assert abs(100 * before - accuracy) < 0.5
    assert make_pipeline(LeaceEraser(), LinearProbe()).fit(*train).score(*test) < before

    x, labels = results.rows("used", "test", layer="head")
    erased = results.eraser("used", "leace", layer="head").apply(x)
    assert erased.shape == (len(labels), 16) and not np.allclose(erased, x)
    try:
        results.table("absent")
    except ProbelineError as error:
        assert "absent" in str(error)
    else:
        raise AssertionError("an unknown experiment gave a table")


def estimators(dump):
    random = np.random.default_rng(0)
    y = random.integers(2, size=600)
    x = (random.normal(size=(600, 6)) + 6 * y[:, None] * np.eye(6)[0]).astype(np.float32)
    networks = [LowRankProbe(rank=2, learning_rate=0.03), MlpProbe(hidden=16, learning_rate=0.03)]
    for probe in (LinearProbe(), RidgeProbe(), MeanDifferenceProbe(), SparseProbe(), *networks):
        assert clone(probe).fit(x[:400], y[:400]).score(x[400:], y[400:]) > 0.95, probe
    assert RidgeProbe().fit(x, x[:, 1].astype(float)).score(x, x[:, 1]) > 0.95
    for eraser in (LeaceEraser(), InlpEraser(max_rounds=3), MeanProjectionEraser(), RlaceEraser(steps=200)):
        erased = eraser.fit(x, y).transform(x)
        assert np.linalg.norm(erased[y == 1].mean(axis=0) - erased[y == 0].mean(axis=0)) < 1, eraser
        assert isinstance(eraser.edit_, Edit) and np.allclose(eraser.edit_.apply(x), erased, atol=1e-4)
    on_disk, in_memory = Dump(dump).stream(1), Dump(dump).read(1)
    signs = (in_memory[:, 0] > np.median(in_memory[:, 0])).astype(int)
    assert LinearProbe().fit(on_disk, signs).score(in_memory, signs) > 0.9


def hook():
    (file,) = Path().glob("results/cache/erasers/*.h5")
    edit, model = Edit.load(file, layer=1), transformers.AutoModelForMaskedLM.from_pretrained("tiny")
    block, states = model.bert.encoder.layer[0], []
    for function in (lambda *call: states.append(call[2]), edit.hook, lambda *call: states.append(call[2])):
        block.register_forward_hook(function)
    with torch.no_grad():
        model(torch.tensor([[2, 50, 60, 3]]))
    before, after = (state[0].numpy() for state in states)
    with h5py.File(file) as stored:
        centre, read, write = (stored[f"layers/1/{name}"][:] for name in ("centre", "read", "write"))
    assert np.allclose(after, before - (before - centre) @ read @ write, atol=1e-4) and not np.allclose(after, before)


if __name__ == "__main__":
    prepare(sys.argv[1])
    commands()
    module()
    accuracy, dump = tables()
    notebook(accuracy)
    estimators(dump)
    hook()
