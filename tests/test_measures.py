"""Each measure on dumps with planted structure, or against a plain computation."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from builders import value
from scipy.stats import kendalltau
from sklearn.metrics import confusion_matrix, f1_score, precision_score, r2_score, recall_score
from test_probes import oracle

from probeline.corpus.concept import Concept
from probeline.corpus.units import text_id
from probeline.errors import ProbelineError
from probeline.kinds.probe.config import ProbeExperiment
from probeline.kinds.probe.findings import pack, unpack
from probeline.kinds.probe.steps.measure import take
from probeline.kinds.probe.table import add_fits
from probeline.kinds.shared.cell import Cell
from probeline.measures.amounts import learning_curve, online_code
from probeline.measures.information import conditional, information_gain
from probeline.measures.labels import f1_scores
from probeline.measures.pareto import frontier, undominated
from probeline.measures.transfer import transfer
from probeline.measures.trial import Trial
from probeline.probes.by_layer import fit_probes
from probeline.probes.linear_settings import Linear
from probeline.probes.networks_settings import LayerMix, LowRank
from probeline.probes.ridge_settings import Ridge
from probeline.probes.sklearn_estimator_settings import Sklearn
from probeline.probes.sparse_settings import Sparse
from probeline.store.dump import Dump, write_dump
from probeline.store.records import read_record, write_record
from probeline.store.rows import Rows
from probeline.store.table import KEY, NUMBERS

SHARES = [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.25, 12.5, 25, 50, 100]
CELL = {"model": "m", "dataset": "d", "split": "test", "property": "p", "view": "unmasked"}


def two_bits(rows, seed):
    """Four even classes. Layer 0 and the word give the first bit; 1 copies 0; 2 gives the second; 3 both; 4 none."""
    random = np.random.default_rng(seed)
    bits = random.integers(2, size=(rows, 2))
    noise = random.standard_normal((4, rows, 6))
    signs = np.c_[8.0 * bits, np.zeros((rows, 4))]
    first = noise[0] + signs * np.eye(6)[0]
    layers = [first, first, noise[1] + signs * np.eye(6)[1], noise[2] + signs, noise[3]]
    return layers, np.array(list("abcd"))[bits @ [2, 1]], np.array(["x", "y"])[bits[:, 0]]


def rows_of(folder, layers, labels, words):
    sentence, word = np.divmod(np.arange(len(labels)), 4)
    info = {"text": "t", "lowercases": True, "counts": {"words_without_pieces": 0}}
    index = {"sentence": sentence, "word": word, "token": word, "target": word}
    write_dump(folder, index, [{str(number): x for number, x in enumerate(layers)}], "float32", info)
    own = [{"p": four} for four in labels.astype(str).reshape(-1, 4).tolist()]
    annotation = {"text": "t", "split": "train", "words": words.reshape(-1, 4).tolist(), "labels": own}
    rows = Rows.join(Dump(folder), annotation, Concept("p", continuous=labels.dtype.kind == "f"))
    return replace(rows, texts=rows.clusters + text_id(str(folder)) // 2)  # two words do not make them copies


def trial_on(folder, make=two_bits, probe=None, sizes=(2000, 400, 800), layers="01234"):
    probe, splits = probe or Linear(), ("train", "dev", "scored")
    rows = {name: rows_of(folder / name, *make(sizes[seed], seed)) for seed, name in enumerate(splits)}
    stored = fit_probes(probe.build, rows, list(layers), 0, "cpu", stacks=probe.reads == "stack")
    return Trial(rows, probe, stored, best_layer=layers[-1])


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    return trial_on(tmp_path_factory.mktemp("bits"))


def frame(cell):
    return (
        pd.DataFrame(cell.rows)
        .reindex(columns=KEY + NUMBERS)
        .astype(dict.fromkeys(KEY, object))
        .fillna(dict.fromkeys(KEY, ""))
    )


def measured(measure, trial, layers, **settings):
    cell = Cell({}, 0)
    take(cell, partial(measure, **settings), trial, list(layers), "probe")
    return frame(cell)


def table_of(trial, findings=None):
    cell = Cell(CELL, 0)
    experiment = ProbeExperiment(kind="probe", models="m", datasets="d", properties="p")
    add_fits(cell, {"probes": {"m": trial.stored}, "findings": findings or {}}, experiment)
    return frame(cell)


def test_random_labels_compress_to_one_and_each_readable_bit_is_saved(trial):
    rows = measured(online_code, trial, "034", shares=SHARES)
    none, half, whole = (value(rows, metric="compression", layer=layer) for layer in "403")
    assert none == pytest.approx(1, abs=0.02) == value(rows, metric="compression", condition="majority")
    assert 1.85 < half < 2 and whole > 20  # the first blocks cost what the probe has yet to learn
    assert value(rows, metric="description_length", layer="0") == pytest.approx(2000 * 2 / half / 1000)


def test_the_online_code_is_that_of_a_plain_loop(tmp_path):
    trial = trial_on(tmp_path, probe=Linear(penalties=[0.1], tolerance=1e-8), layers="0")
    order = trial.shuffled(trial.rows["train"])
    x, y = trial.x("0")["train"][order], trial.y["train"][order]
    bits = 100 * np.log2(4)
    for start, stop in ((100, 500), (500, 2000)):
        p = oracle(x[:start], y[:start], 0.1).predict_proba(x[start:stop])
        bits -= np.log2(p[np.arange(len(p)), y[start:stop]]).sum()
    rows = measured(online_code, trial, "0", shares=[5, 25, 100])
    assert 1000 * value(rows, metric="description_length", layer="0") == pytest.approx(bits, rel=1e-3)
    assert sorted(order) == list(range(2000)) != list(order) and (np.ptp(order.reshape(-1, 4), axis=1) == 3).all()


def test_a_copy_of_the_baseline_adds_nothing_and_a_new_bit_adds_one(trial):
    rows = measured(conditional, trial, "1234", baseline=0)
    assert list(rows.value) == pytest.approx([0, 1, 1, 0], abs=0.02)
    assert rows.ci_low.iloc[0] <= 0.001 and rows.ci_low.iloc[1] > 0.9


def test_the_gain_over_a_control_is_what_the_word_does_not_tell(trial):
    rows = measured(information_gain, trial, "234")
    for control in ("embeddings", "random vectors"):
        assert list(rows.value[rows.versus == control]) == pytest.approx([0, 1, -1], abs=0.02)
    assert list(rows.value[rows.metric == "cross_entropy"]) == pytest.approx([1, 0, 2], abs=0.02)


def test_f1_and_confusion_are_scikit_learns(tmp_path):
    def uneven(rows, seed):
        layers, labels, words = two_bits(rows, seed)
        labels[: 12 * (seed == 2)] = "e"  # not in training
        return [layers[3] + 5 * layers[4]], np.where(np.arange(rows) % 3 > 0, labels, "a"), words

    trial = trial_on(tmp_path, uneven, layers="0")
    rows, gold, said = measured(f1_scores, trial, "0"), trial.rows["scored"].labels, trial.classes[trial.predicted("0")]
    assert value(rows, metric="macro_f1", layer="0") == pytest.approx(100 * f1_score(gold, said, average="macro"))
    for metric, theirs in (("f1", f1_score), ("recall", recall_score), ("precision", precision_score)):
        own = rows[rows.metric == metric]
        assert list(own.value) == pytest.approx(100 * theirs(gold, said, labels=list(own.group), average=None))
    counts = rows[rows.metric == "confusion"].pivot(index="group", columns="versus", values="value")
    assert (counts.reindex(columns=list("abcde")).fillna(0) == confusion_matrix(gold, said)).all(axis=None)


def test_a_learning_curve_is_that_of_plain_fits(tmp_path):
    def hard(rows, seed):
        layers, labels, words = two_bits(rows, seed)
        return [np.c_[layers[3] + 4 * layers[4], layers[2][:, 2:]]], labels, words

    trial = trial_on(tmp_path, hard, Linear(penalties=[0.01], tolerance=1e-8), layers="0")
    rows, x, y = measured(learning_curve, trial, "0", shares=[1, 10, 100]), trial.x("0"), trial.y
    parts = [trial.shuffled(trial.rows["train"])[: int(step)] for step in rows.step]
    theirs = [100 * oracle(x["train"][own], y["train"][own], 0.01).score(x["scored"], y["scored"]) for own in parts]
    assert list(rows.step) == ["20", "200", "2000"] and list(rows.value) == pytest.approx(theirs, abs=0.3)
    assert theirs[0] < theirs[2] - 5


@pytest.mark.slow
def test_the_frontier_and_its_area(tmp_path):
    assert undominated([3, 1, 2, 2, 4], [9, 5, 4, 7, 9]) == [1, 3, 0]
    probe = LowRank(learning_rate=0.02)
    trial = trial_on(tmp_path, probe=probe, sizes=(800, 200, 400), layers="3")
    rows = measured(frontier, trial, "3", ladder={str(rank): probe.arguments | {"rank": rank} for rank in (1, 2)})
    one, two = rows.value[rows.metric == "accuracy"]
    assert one < 99.9 and two == 100
    # Four classes need at most three dimensions: the first probe stands for rank 1, the second for 2 and 3.
    assert value(rows, metric="hypervolume", versus="rank") == pytest.approx((one + 2 * two) / 3)
    assert rows.value[(rows.metric == "complexity") & (rows.versus == "memorisation")].between(25, 36).all()


@pytest.mark.slow
def test_the_area_of_a_perfect_probe_is_whole_for_two_uneven_classes(tmp_path):
    def uneven(rows, seed):
        layers, labels, words = two_bits(rows, seed)
        return [layers[3] + 40 * (labels == "a")[:, None]], np.where(labels == "a", "a", "b"), words

    probe = LowRank(learning_rate=0.02)
    trial = trial_on(tmp_path, uneven, probe, sizes=(800, 200, 400), layers="0")
    rows = measured(frontier, trial, "0", ladder={"1": probe.arguments | {"rank": 1}})
    assert list(rows.value[rows.metric == "hypervolume"]) == pytest.approx([100, 100], abs=3)


def test_an_estimator_with_exact_zeros_and_a_least_size_still_gives_an_honest_code(tmp_path):
    probe = Sklearn(estimator="KNeighborsClassifier", options={"n_neighbors": 3})
    trial = trial_on(tmp_path, probe=probe, layers="34")
    assert trial.bits("4").mean() == pytest.approx(2, abs=0.05) and trial.bits("3").mean() < 0.05
    rows = measured(online_code, trial, "4", shares=SHARES)
    assert value(rows, metric="compression", layer="4") == pytest.approx(1, abs=0.03)


def test_your_own_measure_cannot_pose_as_one_of_ours(trial):
    for name in ("accuracy", "dev_norm", "confusion"):
        with pytest.raises(ProbelineError, match=f"'{name}' is a name of our own"):
            take(Cell({}, 0), lambda *_, name=name: [(name, 1)], trial, ["0"], "probe", is_users=True)


def test_transfer_equalises_rows_and_matches_labels_by_name(trial, tmp_path):
    def swapped(rows, seed):
        layers, labels, words = two_bits(rows, seed + 10)
        return layers, np.array([{"a": "b", "b": "a", "c": "0"}.get(label, label) for label in labels]), words

    other = trial_on(tmp_path, swapped, sizes=(400, 100, 400), layers="3").rows
    own = Trial(trial.rows, trial.method, trial.stored, others={"first": trial.rows, "second": other})
    rows = measured(transfer, own, "3", name="first")
    assert value(rows, metric="training_rows") == 400
    assert value(rows, metric="accuracy", dataset="first", condition="probe") > 99.5
    only_d = 100 * np.mean(other["scored"].labels == "d")
    assert value(rows, metric="accuracy", dataset="second", condition="probe") == pytest.approx(only_d, abs=0.5)


@pytest.mark.slow
def test_the_expected_layer_and_the_centre_of_gravity_of_planted_layers(tmp_path):
    def late(rows, seed):
        layers, labels, words = two_bits(rows, seed)
        fresh = np.random.default_rng(seed + 5).standard_normal((2, rows, 6))
        return [layers[4], layers[0], fresh[0], layers[2], fresh[1]], labels, words

    rows = table_of(trial_on(tmp_path, late, LayerMix(learning_rate=0.01)))
    assert list(rows.value[rows.metric == "layer_gain"]) == pytest.approx([25, 0, 50, 0], abs=5)
    assert value(rows, metric="expected_layer") == pytest.approx((25 * 1 + 50 * 3) / 75, abs=0.2)
    assert value(rows, metric="centre_of_gravity") == pytest.approx(2, abs=0.2)


def test_the_units_curve_reaches_the_table(tmp_path):
    rows = table_of(trial_on(tmp_path, probe=Sparse(k=[1, 2], draws=2), layers="3"))
    curve = rows[(rows.step != "") & (rows.condition == "probe")]
    assert list(curve.step) == ["1", "2"] and list(curve.value) == pytest.approx([50, 100], abs=4)
    assert value(rows, condition="random_units", step="2") < 80


def test_a_continuous_target_with_its_baselines(tmp_path):
    def amounts(rows, seed):
        layers, _, words = two_bits(rows, seed)
        return layers, layers[3][:, 0] + layers[3][:, 1] + layers[4][:, 0], words

    trial = trial_on(tmp_path, amounts, Ridge(), layers="3")
    rows, gold = table_of(trial), trial.y["scored"]
    found = {name: value(rows, metric="r2", condition=name) for name in ("probe", "majority", "word_identity")}
    assert found["probe"] == pytest.approx(100 * r2_score(gold, trial.predicted("3")))
    assert list(found.values()) == pytest.approx([100 * 34 / 35, 0, 100 * 16 / 35], abs=3)
    control = value(rows, metric="r2", condition="control_task")
    assert value(rows, metric="selectivity") == pytest.approx(found["probe"] - control)


def test_stored_findings_reach_the_table_and_their_rankings_are_compared(trial, tmp_path):
    own = Cell({}, 0)
    take(own, partial(conditional, baseline=0), trial, list("01234"), "probe")
    write_record(tmp_path / "a.h5", "findings", pack(own), {})
    record, cell = read_record(tmp_path / "a.h5", "findings"), Cell(CELL, 0)
    unpack(cell, record, {"method": "m", "measure": "conditional"})
    assert [one.measure.value for one in cell.measures] == pytest.approx([row["value"] for row in own.rows])
    assert cell.items["m conditional"]["probe:2:conditional_information"].mean() == pytest.approx(own.rows[2]["value"])
    rows = table_of(trial, {'{"method": "m", "measure": "conditional"}': record})
    scores = rows[(rows.condition == "probe") & (rows.group == "all")]
    tau = kendalltau(*(list(scores.value[scores.metric == one]) for one in ("accuracy", "conditional_information")))
    assert value(rows, measure="accuracy", versus="conditional_information") == pytest.approx(tau.statistic)


@pytest.mark.parametrize(
    "results,message",
    [
        ([("a", 1), ("a", 2)], "gives 'a' twice"),
        ([("a", np.zeros(3))], "Give 800 numbers"),
        (["a"], "Let it yield a name"),
        ([("a", 1, {"colour": "red"})], "Let it yield a name"),
    ],
)
def test_a_measure_that_gives_something_else(trial, results, message):
    with pytest.raises(ProbelineError, match=message):
        measured(lambda *_: results, trial, "0")
