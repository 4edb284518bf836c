"""The toolbox through the real Snakemake, with the plug-ins that the docs show."""

import re

import numpy as np
import pytest
from builders import value
from workspace import MODEL, ROOT, Workspace, items

from probeline.api import Results
from probeline.exhibits.excerpt import Excerpt
from probeline.kinds.probe.report import answers
from probeline.store.table import read_table

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("toolbox")]


@pytest.fixture(scope="module")
def space(tmp_path_factory, folder_of):
    space = Workspace.create(tmp_path_factory.mktemp("toolbox") / "work", folder_of("bert"))
    (code,) = re.findall(r"```python\n(# mine\.py.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)
    (space.folder / "mine.py").write_text(code)
    for split in ("train", "dev"):  # the same text, so the same dumps, but without the property
        (space.folder / "bare").mkdir(exist_ok=True)
        text = (space.folder / f"{split}.conllu").read_text()
        (space.folder / "bare" / f"{split}.conllu").write_text(re.sub(r"Number=\w+", "Mood=Ind", text))
    files = {split: f"{split}.conllu" for split in ("train", "dev")}
    space.config["datasets"] = {
        "NA": files | {"continuous": "depth"},
        "short": files | {"max_tokens": {"train": 900}},
        "whole": {"path": "dev.conllu"},
        "bare": {split: f"bare/{file}" for split, file in files.items()},
    }
    space.config["models"]["tuned"] = {"path": "tiny", "train": {"dataset": "NA", "steps": 150, "property": "upos"}}
    space.config["models"]["tuned"]["train"] |= {"learning_rate": 0.01, "randomise": 3}
    on = {"kind": "probe", "models": MODEL, "datasets": "NA", "random_model": False}
    space.config["experiments"] = {
        "words": on
        | {
            "properties": ["upos", "depth", "tree"],
            "probes": ["linear", "attention"],
            "skylines": {"upos": "tuned", "tree": 79.8},
        }
        | {"measures": ["macro_f1", "cka", "mine.py:margin"]},
        "own": on
        | {
            "properties": "arc",
            "rows": "pair",
            "layers": 1,
            "probes": [{"method": "mine.py:Vote", "options": {"k": 3}}],
        },
        "trees": on
        | {"properties": "tree", "layers": [2]}
        | {"probes": [{"method": "structural", "max_epochs": 2}, {"method": "perturbed_masking", "sentences": 5}]},
        "across": on
        | {"datasets": ["NA", "short", "bare"], "properties": "feats.Number", "layers": 0, "measures": "transfer"},
        "folded": on
        | {"datasets": "short", "properties": "upos", "layers": [0, 1], "folds": 3, "measures": "macro_f1"},
        "applied": on | {"datasets": "short", "properties": "upos", "layers": 0, "apply_to": "whole"},
        "again": {"kind": "reliability", "experiments": ["words", "trees", "folded"], "yardstick": "NA"},
    }
    space.config["compute"], space.config["figures"] = {"threads": 1}, {"dpi": 50}
    space.save()
    space.run()
    return space


def test_each_probe_runs_on_what_it_fits_and_the_rest_is_said(space):
    rows, about = read_table(space.table("words"))
    scored = rows[(rows.condition == "probe") & rows.metric.isin(["accuracy", "r2", "uas", "macro_f1", "cka"])]
    assert set(zip(scored.property, scored.method, scored.metric, strict=True)) == {
        ("upos", "linear", "accuracy"),
        ("upos", "linear", "macro_f1"),
        ("depth", "linear", "r2"),
        ("tree", "attention", "uas"),
        ("", "", "cka"),
    }
    assert (
        "macro_f1 is not measured for linear on depth: it is for classes, not for a continuous target."
        in about["notes"]
    )
    assert np.isfinite(rows.value).all()
    assert list(rows.value[(rows.metric == "cka") & (rows.layer == rows.probed_layer)]) == pytest.approx([1] * 4)


def test_the_skyline_is_above_the_frozen_model(space):
    rows = read_table(space.table("words")).rows
    frozen = rows[(rows.metric == "accuracy") & (rows.group == "all") & (rows.condition == "probe")]
    assert value(rows, condition="skyline") > frozen.value.max() + 5
    assert value(rows, condition="published", metric="uuas") == 79.8


def test_the_plug_ins_of_the_docs(space):
    each = items(space.table("words"), "linear margin")
    rows = read_table(space.table("words")).rows
    assert value(rows, metric="margin", layer="2", property="upos") == pytest.approx(
        each["probe:2:margin"].mean(), 1e-4
    )
    each, rows = items(space.table("own"), "probe"), read_table(space.table("own")).rows
    right = 100 * (each["probe:Vote:1"] == each.label).mean()
    assert value(rows, metric="accuracy", condition="probe") == pytest.approx(right, abs=1e-3) != 50


@pytest.mark.parametrize("method", ["structural", "perturbed_masking"])
def test_uuas_follows_from_the_saved_trees(space, method):
    right, total = 0, 0
    for _, words in items(space.table("trees"), f"{method} trees").groupby("sentence"):
        gold, said = (
            {frozenset(edge) for edge in enumerate(words[column]) if edge[1] >= 0}
            for column in ("head_without_punctuation", "probe:2")
        )
        right, total = right + len(gold & said), total + len(gold)
    found = value(read_table(space.table("trees")).rows, metric="uuas", method=method, condition="probe")
    assert 0 < found == pytest.approx(100 * right / total, abs=1e-3)


def test_a_dataset_without_the_property_is_skipped_and_named(space):
    rows, about = read_table(space.table("across"))
    matrix = rows[(rows.measure == "transfer") & (rows.metric == "accuracy") & (rows.condition == "probe")]
    assert sorted(matrix.train_dataset + matrix.dataset) == ["NANA", "NAshort", "shortNA", "shortshort"]
    assert rows.value[rows.metric == "training_rows"].nunique() == 1
    assert any("bare, feats.Number, unmasked: skipped, since no train row" in note for note in about["notes"])


def test_the_transfer_matrix_opens_the_report_as_a_table(space):
    page = (space.folder / "results/study/report.html").read_text()
    assert page.index("Transfer between datasets") < page.index('id="grid"')
    rows, table = (
        read_table(space.table("across")).rows,
        space.folder / "results/study/latex/across-transfer_matrix.tex",
    )
    found = value(rows, measure="transfer", metric="accuracy", condition="probe", train_dataset="short", dataset="NA")
    assert re.search(rf"\nshort & 0 & probe & \S*{found:.1f}", table.read_text())


def test_folds_score_every_row_and_the_headline_holds_for_all_layers(space):
    excerpt, each = Excerpt.read([space.table("folded")]), items(space.table("folded"), "probe")
    scores = excerpt.rows.query("metric == 'accuracy' and condition == 'probe' and group == 'all'").set_index("layer")
    assert len(each) == excerpt.provenance["cells"][0]["counts"]["train"]["rows"] and {*each.fold} == {0, 1, 2}
    assert scores.value["1"] == pytest.approx(100 * (each["probe:linear:1"] == each.label).mean(), abs=1e-3)
    ((_, _, answer),) = next(answers(excerpt)).by_family
    (own,) = scores[np.isclose(scores.value, answer.effect.value)].itertuples()
    assert answer.effect.high - answer.effect.low > 1.05 * (own.ci_high - own.ci_low)
    again = read_table(space.table("again")).rows.query(
        "experiment == 'folded' and metric == 'mean' and group == 'all'"
    )
    (mean,) = again[(again.measure == "accuracy") & (again.layer == own.Index)].itertuples()
    assert (mean.ci_low, mean.ci_high) == pytest.approx(answer.effect[1:3], abs=1e-3)


def test_a_dataset_that_is_only_scored_is_used_whole(space):
    rows, each = read_table(space.table("applied")).rows, items(space.table("applied"), "probe")
    assert {*zip(rows.dataset, rows.train_dataset, strict=True)} == {("whole", "short")}
    assert each.sentence.max() == 49 and len(
        Results(space.folder / "results/study").rows("applied", "test", 0)[1]
    ) == len(each)
    assert value(rows, metric="accuracy", condition="probe") == pytest.approx(
        100 * (each["probe:linear:0"] == each.label).mean(), abs=1e-3
    )


def test_figures_report_and_reliability(space):
    study = space.folder / "results/study"
    names = {file.name.partition("-")[0] for file in study.glob("figures/*/*.pdf")}
    assert names >= {
        "accuracy",
        "r2",
        "macro_f1",
        "labels",
        "margin",
        "trees",
        "tree",
        "heads",
        "similarity",
        "transfer",
    }
    page = (study / "report.html").read_text()
    assert "<b>" not in page and "UUAS at the best layer" in page
    assert set(read_table(space.table("again")).rows.measure) >= {"r2", "uuas", "macro_f1"}
