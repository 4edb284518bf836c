"""Erasers against concept-erasure and a plain INLP, their controls, and the fresh probe."""

import numpy as np
import pytest
import torch
from builders import classes_in_noise
from concept_erasure import LeaceFitter
from scipy.linalg import orth, subspace_angles
from sklearn.linear_model import LogisticRegression

from probeline.erasers import controls
from probeline.erasers.edit import Edit
from probeline.erasers.inlp import InlpEraser
from probeline.erasers.leace import SINGULAR_TOLERANCE, LeaceEraser
from probeline.experiments.erasure import fresh_probes


@pytest.mark.parametrize("classes,rows", [(2, 1500), (7, 9000)])
def test_leace_equals_concept_erasure(classes, rows):
    x, y = classes_in_noise(rows + 100, classes=classes)
    options = {"shrinkage": False, "constrain_cov_trace": False, "svd_tol": SINGULAR_TOLERANCE}
    theirs = LeaceFitter.fit(torch.tensor(x[:rows]).double(), torch.eye(classes)[y[:rows]].double(), **options).eraser
    ours = LeaceEraser().fit(x[:rows], y[:rows])
    unseen = x[rows:].astype(np.float64)
    assert ours.edit_.rank == classes - 1
    np.testing.assert_allclose(ours.transform(unseen), theirs(torch.tensor(unseen)), atol=1e-8)


def test_leace_equalises_class_means_after_a_layer_norm_and_for_a_class_of_one_row():
    x, y = classes_in_noise()
    x, y[0] = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) + 0.5, 4
    eraser = LeaceEraser().fit(x, y)
    erased = eraser.transform(x)
    assert eraser.edit_.rank == 4
    assert np.abs(eraser.edit_.read).max() < 100  # the direction without variance is not whitened
    for label in range(5):
        np.testing.assert_allclose(erased[y == label].mean(0), x.mean(0), atol=1e-4)


@pytest.mark.parametrize("eraser", [LeaceEraser(), InlpEraser()])
def test_constant_rows_are_left_alone(eraser):
    x, y = np.full((50, 8), 0.3, np.float32), np.arange(50) % 3
    np.testing.assert_array_equal(eraser.fit(x, y).transform(x), x)
    for control in controls.CONTROLS.values():
        np.testing.assert_array_equal(control(eraser.edit_, x, np.random.default_rng(0)).apply(x), x)


def test_inlp_equals_rewriting_the_rows_after_each_classifier():
    x, y = classes_in_noise(rows=3000, classes=3, signal=0.4)
    rows, weights = (x - x.mean(0)).astype(np.float64) / np.sqrt(x.var(0).mean()), []
    for _ in range(3):
        weights.append(LogisticRegression(C=1 / (0.01 * len(x)), tol=1e-10, max_iter=5000).fit(rows, y).coef_)
        basis = orth(np.concatenate(weights).T, rcond=1e-6)
        rows = rows - rows @ basis @ basis.T
    eraser = InlpEraser(max_rounds=3, margin=0, penalty=0.01).fit(x, y)
    assert [eraser.summary()[key] for key in ("rank", "directions", "stopped")] == [6, 9, "max_rounds"]
    assert np.degrees(subspace_angles(eraser.edit_.read, basis)).max() < 3


@pytest.mark.parametrize("keep_mean", [False, True])
def test_inlp_stops_at_the_majority_and_is_a_projection(keep_mean):
    x, y = classes_in_noise(rows=6000, width=40)
    original = x.copy()
    eraser = InlpEraser(keep_mean=keep_mean).fit(x[:4000], y[:4000], dev=(x[4000:], y[4000:]))
    assert (x == original).all()
    assert eraser.majority_ == pytest.approx(100 * (y[4000:] == 3).mean())
    assert eraser.accuracies_[-1] <= eraser.majority_ + 1 < min(eraser.accuracies_[:-1])
    np.testing.assert_allclose(eraser.edit_.write @ eraser.edit_.read, np.eye(3 * eraser.rounds_), atol=1e-12)
    assert np.allclose(eraser.transform(x[:4000]).mean(0), x[:4000].mean(0), atol=1e-3) == keep_mean


@pytest.mark.parametrize("eraser", [LeaceEraser(), InlpEraser(max_rounds=2), InlpEraser(keep_mean=True)])
def test_controls_match_rank_and_displacement(eraser):
    x, y = classes_in_noise()
    edit = eraser.fit(x, y).edit_
    for seed in range(5):
        same_rank, same_size = (control(edit, x, np.random.default_rng(seed)) for control in controls.CONTROLS.values())
        assert np.linalg.matrix_rank(same_rank.read @ same_rank.write) == edit.rank
        moved = [np.square(one.apply(x.astype(np.float64)) - x).sum(1).mean() for one in (same_size, edit)]
        assert moved[0] == pytest.approx(moved[1], rel=1e-4)
        assert (same_rank.centre == edit.centre).all() and (same_size.centre == edit.centre).all()


def residual(edit, x, y):
    results, converged = fresh_probes(edit, x, y, np.arange(len(y)) // 10, seed=0)
    assert converged
    prior, before, after = (results[f"{view}/loss"].mean() for view in ("prior", "before", "after"))
    return (prior - after) / (prior - before)


def test_the_fresh_probe_tells_erasure_from_a_random_edit_and_from_a_poor_fit():
    x, y = classes_in_noise(rows=8000)
    good, poor = (LeaceEraser().fit(x[:rows], y[:rows]).edit_ for rows in (6000, 40))
    random = controls.random(good, x, np.random.default_rng(0))
    erased, under_fitted, control = (residual(edit, x[6000:], y[6000:]) for edit in (good, poor, random))
    assert abs(erased) < 0.03 and under_fitted > 0.15 and control > 0.7


def test_the_fresh_probe_finds_nothing_in_the_rounding_errors_of_a_full_erasure():
    x, y = classes_in_noise()
    everything = Edit.projection(orth(np.random.default_rng(0).standard_normal((24, 24))), np.zeros(24))
    assert residual(everything, x, y) == pytest.approx(0, abs=1e-3)
