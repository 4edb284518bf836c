"""One study with every behaviour and every kind of exhibit, through the real Snakemake."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from builders import value
from workspace import MODEL, items, jobs_in

from probeline.store.table import read_table, read_verdicts

NOUNS = ["dog", "idea", "road"]
SHOWN = {
    "summary": "deep",
    "labels": "deep",
    "rounds": "deep",
    "layers": "deep",
    "recovery": "deep",
    "positions": "pairs",
}


@pytest.fixture(scope="module")
def space(finished, folder_of, tmp_path_factory):
    space = finished.copy(tmp_path_factory.mktemp("amnesic"))
    pairs = [
        {"sentence_good": f"The <{a}{s}> by the {b} {good} old.", "sentence_bad": f"The {a}{s} by the {b} {bad} old."}
        for a in NOUNS
        for b in NOUNS
        for s, good, bad in (("", "is", "are"), ("s", "are", "is"))
    ]
    (space.folder / "pairs.jsonl").write_text("\n".join(map(json.dumps, pairs)))
    space.config["models"]["classifier"] = {"path": str(folder_of("bert-classifier"))}
    space.config["datasets"]["pairs"] = {"path": "pairs.jsonl", "marks": {"subject": ["<", ">"]}}
    space.config["datasets"]["reviews"] = {"source": "sample_reviews"}
    on = {"kind": "amnesic", "models": MODEL, "datasets": "NA", "properties": "upos", "draws": 2, "layers": [1, "head"]}
    deep = {"erasers": {"method": "inlp", "rounds": 2, "name": "R&D_1"}, "curve": "all", "probed_layers": [2]}
    deep |= {"controls": ["dropout", "control_task", "restored"], "restored": {"rows": 64, "epochs": 1}}
    at = [{"span": "subject"}, {"span": "target"}]
    classes = {"behaviour": "classification", "target": "sentiment", "split": "test", "erasers": "scrubbing"}
    space.config["experiments"] = {
        "deep": on | deep | {"properties": "upos=NOUN"},
        "pairs": on | {"erasers": "leace", "behaviour": "minimal_pairs", "apply_to": "pairs", "at": at},
        "classes": on | classes | {"models": "classifier", "datasets": "reviews", "properties": "gender"},
    }
    space.config["datasets"]["NA"]["max_tokens"] = {"test": 400}
    space.config["exhibits"] = {f"x_{show}": {"show": show, "experiments": name} for show, name in SHOWN.items()}
    space.save()
    space.run()
    return space


def test_an_exhibit_is_a_target_that_needs_only_its_experiment(space):
    exhibits = space.folder / "results/study/exhibits"
    assert {file.name for file in exhibits.glob("x_[sp]*")} == {
        *(
            "x_summary.tsv",
            "x_summary.tex",
            "x_positions.tex",
            "x_positions.pdf",
            "x_positions.png",
            "x_positions.data.tsv",
        )
    }
    assert len(list(exhibits.iterdir())) == 2 * 2 + 4 * 4
    assert jobs_in(space.run("x_positions", "-n", "--forcerun", "table")).keys() == {
        "table:pairs",
        "exhibit_figure:x_positions",
    }


def test_a_table_exhibit_has_the_tidy_tables_numbers_and_states_its_caps(space):
    rows, exhibits = read_table(space.table("deep")).rows, space.folder / "results/study/exhibits"
    line = pd.read_csv(exhibits / "x_summary.tsv", sep="\t").set_index("layer").loc["head"]
    columns = {"no edit": "vanilla", "erased": "amnesic", "matched": "random_matched", "shuffled": "restored_shuffled"}
    for column, condition in columns.items():
        assert line[column] == value(rows, metric="lm_accuracy", condition=condition, layer="head")
    assert line["KL erased"] == value(rows, metric="kl", condition="amnesic", layer="head") > 0
    assert (line["rank"], line["directions"], line["classes"]) == (2, 2, 2)
    latex = (exhibits / "x_summary.tex").read_text()
    for text in (line.caps, latex):
        assert (
            f"{rows.n[rows.metric == 'lm_loss'].iloc[0]:.0f} scored items" in text
            and "1 epoch on at most 64 rows" in text
            and "capped at 400 test pieces" in text
        )
    assert r"R\&D\_1" in latex and r"tiny \$x\_1\$ \ensuremath{<}b\ensuremath{>}/NA" in latex


def test_results_by_label_and_by_round_follow_from_the_items(space):
    rows, each = read_table(space.table("deep")).rows, items(space.table("deep"), "behaviour 1")
    at = {"condition": "amnesic", "layer": "1"}
    for label, own in each.groupby("label"):
        damage = (own["amnesic:R&D_1:0:loss"] - own["vanilla:0:loss"]).mean()
        assert value(rows, metric="damage", group=label, **at) == pytest.approx(damage, abs=1e-4)
    for condition in ("amnesic", "random", "control_task"):
        assert [value(rows, metric="rank", step=step, layer="1", condition=condition) for step in "12"] == [1, 2]
    curve = [value(rows, metric="lm_loss", step=step, **at) for step in ("0", "1", "2", "")]
    assert value(rows, metric="lm_loss", condition="vanilla", layer="1") == curve[0] != curve[1] != curve[2] == curve[3]


def test_an_edit_from_another_dataset_gives_a_layer_by_position_map(space):
    rows, verdicts = read_table(space.table("pairs")).rows, read_verdicts(space.table("pairs"))
    cells = rows[(rows.metric == "logit_difference") & (rows.condition == "amnesic")]
    assert set(zip(cells.layer, cells.position, strict=True)) == {*product(("1", "head"), ("subject", "target"))}
    assert set(zip(cells.dataset, cells.train_dataset, cells.n, strict=True)) == {("pairs", "NA", 18)}
    assert len(verdicts) == 2 * 4 and verdicts.p_value.notna().sum() == 4


def test_gaps_in_true_positive_rate_follow_from_the_items(space):
    rows, each = read_table(space.table("classes")).rows, items(space.table("classes"), "behaviour 1+head")
    assert (len(each), each.cluster.nunique()) == (420, 21)
    for condition, column in (("vanilla", "vanilla:0:predicted"), ("amnesic", "amnesic:scrubbing:0:predicted")):
        rates = 100 * (each[column] == each.target).groupby([each.group, each.target]).mean()
        gaps = rates["female"] - rates["male"]
        assert value(rows, metric="tpr", condition=condition, group="male: NEGATIVE") == pytest.approx(
            rates["male", 0], abs=1e-3
        )
        assert value(rows, metric="tpr_gap", condition=condition, group="female: POSITIVE") == pytest.approx(
            gaps[1], abs=1e-3
        )
        assert value(rows, metric="tpr_gap_rms", condition=condition) == pytest.approx(
            np.sqrt((gaps**2).mean()), abs=1e-3
        )
    assert value(rows, metric="association", group="sentiment") == 0


def test_the_report_gives_the_verdicts(space):
    page = (space.folder / "results/study/report.html").read_text()
    assert page.count('class="verdict"') == 2 + 4 + 1
    assert "R&amp;D_1" in page and "<b>" not in page
