"""A probe's scores as a monitor, the baselines for whole texts, and attention pooling."""

import numpy as np
import pytest
from builders import classes_in_noise
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from probeline.probes import fitting
from probeline.probes.monitors import Watched, negatives_needed, positive_class, threshold_for
from probeline.probes.registry import PROBES
from probeline.probes.stored import outputs_of
from probeline.probes.text_baselines import text_baselines
from probeline.stats.intervals import Bootstrap
from probeline.store.rows import as_objects


def watching(labels, clusters=None, folds=None):
    clusters = np.arange(len(labels)) if clusters is None else clusters
    return Watched(labels, clusters, np.array([0, 1]), 1, Bootstrap(clusters, 0), 0, folds)


def test_auroc_is_scikit_learns_also_with_ties_and_leaves_out_other_labels():
    draws = np.random.default_rng(0)
    labels = draws.choice(3, 300, p=[0.7, 0.2, 0.1])
    scores, known = (draws.normal(size=300) + labels).round(), labels < 2
    found = dict(watching(labels).auroc(scores))["auroc"]
    assert (found.value, found.n) == (pytest.approx(100 * roc_auc_score(labels[known], scores[known])), known.sum())


def test_folds_are_not_compared_with_each_other():
    labels, folds = np.array([0, 0, 1, 0, 1, 1] * 10), np.array([0, 0, 0, 1, 1, 1] * 10)
    assert dict(watching(labels, folds=folds).auroc(labels - 5.0 * folds))["auroc"].value == 100


def test_a_few_positives_on_top_do_not_make_a_perfect_monitor():
    labels = np.r_[np.ones(5, int), np.zeros(995, int)]
    assert dict(watching(labels).auroc(1.0 * labels))["auroc"].low < 60


@pytest.mark.parametrize("shift,share", [(0.5, 0.5), (1.5, 0.2), (3, 0.2)])
def test_the_interval_of_auroc_covers_the_truth_with_groups(shift, share):
    draws, covered, clusters = np.random.default_rng(0), [], np.arange(300) // 3
    for _ in range(400):
        labels = 1 * (draws.random(100) < share)[clusters]
        scores = shift * labels + (draws.normal(size=100)[clusters] + draws.normal(size=300)) / np.sqrt(2)
        found = dict(watching(labels, clusters).auroc(scores))["auroc"]
        covered.append(found.low <= 100 * norm.cdf(shift / np.sqrt(2)) <= found.high)
    assert 0.92 < np.mean(covered) < 0.985


@pytest.mark.parametrize("rate,negatives", [(1, 99), (1, 350), (5, 50)])
def test_a_threshold_from_dev_keeps_its_rate_of_false_positives(rate, negatives):
    draws = np.random.default_rng(0)
    thresholds = [threshold_for(draws.normal(size=negatives), rate) for _ in range(4000)]
    assert 0.75 * rate < 100 * norm.sf(thresholds).mean() < 1.05 * rate
    assert threshold_for(np.arange(negatives_needed(rate) - 1.0), rate) is None


def test_recall_and_false_positives_are_counted_above_the_threshold():
    labels, scores = np.array([0] * 10 + [1] * 4), np.r_[np.arange(10.0), 5, 8, 8.5, 20]
    found = dict(watching(labels).monitoring(scores, np.arange(9.0), None, 10))  # the threshold is 8
    assert {name: (value, n) for name, (value, _, _, n) in found.items()} == {
        "recall_at_fpr": (50, 4),
        "false_positive_rate": (10, 10),
    }


def test_calibration_tells_an_honest_probe_from_a_boastful_one():
    draws = np.random.default_rng(0)
    logits = 1.5 * draws.normal(size=2000)
    labels = 1 * (draws.random(2000) < expit(logits))
    honest, boastful = (
        dict(watching(labels).calibration(-np.log2(expit(factor * logits * (2 * labels - 1))))) for factor in (1, 5)
    )
    assert honest["brier"].value == pytest.approx(brier_score_loss(labels, expit(logits)))
    assert honest["calibration_error"].low == 0 and boastful["calibration_error"].low > 10
    said = expit(5 * logits)
    gaps = [(said - labels)[(said >= start) & (said < start + 0.1)].sum() for start in np.arange(10) / 10]
    assert boastful["calibration_error"].value == pytest.approx(100 * np.abs(gaps).sum() / 2000)


@pytest.mark.parametrize(
    "classes,property,place", [("0 1", "label", 1), ("NOUN not", "upos=NOUN", 0), ("a b c", "x", None)]
)
def test_the_positive_class_is_the_named_or_the_later_one(classes, property, place):
    assert positive_class(np.array(classes.split()), property) == place


@pytest.mark.parametrize("name", [name for name, method in PROBES.items() if getattr(method, "is_saved", False)])
def test_stored_weights_give_the_probes_own_decision_function(name):
    x, y = classes_in_noise(300, 8, 3)
    method = PROBES[name](**{"max_epochs": 3} if "max_epochs" in PROBES[name].model_fields else {})
    x = as_objects([x[row : row + 1 + row % 3] for row in range(300)]) if method.reads == "pieces" else x
    for labels in [y, *[y + 0.5] * (name in ("ridge", "mlp"))]:
        probe = fitting.fit(method.build, (x[:200], labels[:200]), (x[200:], labels[200:]))
        outputs = probe.decision_function(x)
        np.testing.assert_allclose(outputs_of(name, probe.weights(), x), outputs, atol=1e-4)
        assert np.array_equal(probe.predict(x), outputs.argmax(axis=1) if labels is y else outputs[:, 0])


@pytest.mark.parametrize("make", [LinearSVC, KNeighborsClassifier, PROBES["mean_difference"]().build])
def test_any_probes_score_rises_with_the_positive_class(make):
    x, y = classes_in_noise(200, 8, 2, signal=2)
    probe = fitting.fit(make, (x, y), (x, y))
    assert [roc_auc_score(y == positive, fitting.scores(probe, x, positive)) > 0.9 for positive in (0, 1)] == [True] * 2


def test_attention_pooling_finds_the_one_piece_that_a_mean_drowns():
    draws, y = np.random.default_rng(0), np.arange(900) % 2
    texts = [draws.normal(size=(draws.integers(20, 40), 6)).astype(np.float32) for _ in y]
    for text, label in zip(texts, y, strict=True):
        text[draws.integers(len(text)), :2] = 5, 4 * label - 2  # one unit marks the piece, and one has its class
    accuracies = {}
    for name, x in (("attention_pooling", as_objects(texts)), ("linear", np.stack([text.mean(0) for text in texts]))):
        probe = fitting.fit(PROBES[name]().build, (x[:500], y[:500]), (x[500:700], y[500:700]))
        accuracies[name] = np.mean(probe.predict(x[700:]) == y[700:])
    assert accuracies["attention_pooling"] > 0.95 and accuracies["linear"] < 0.75


@pytest.mark.parametrize("cue", ["bag_of_words", "length"])
def test_each_baseline_finds_its_own_cue_and_not_the_others(cue):
    draws, y = np.random.default_rng(0), np.arange(600) % 2
    texts = []
    for label in y:  # for length, the middling replies are positive
        length = draws.choice([[3, 4, 20, 22], [8, 10]][label] if cue == "length" else [5, 9])
        reply = " ".join([*["aa"] * length, ["no", "ja"][label if cue == "bag_of_words" else 0]])
        texts.append((" ".join([*draws.choice(["aa", "no", "ja"], draws.integers(5, 60)), reply]), reply))
    parts = {"train": slice(400), "dev": slice(400, 500)}
    fitted = text_baselines(
        {role: texts[part] for role, part in parts.items()}, {role: y[part] for role, part in parts.items()}
    )
    solved = [name for name, baseline in fitted if roc_auc_score(y[500:], baseline.scores(texts[500:], 1)) > 0.95]
    assert solved == [cue]
