"""The notebook API, and the estimators in scikit-learn's pipelines."""

import re

import numpy as np
import pandas as pd
import pytest
import torch
from builders import classes_in_noise, value
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from workspace import ROOT

from probeline import api
from probeline.probes.holdout import hold_out

X, Y = classes_in_noise(rows=900, signal=1)
ESTIMATORS = [name for name in api.__all__ if hasattr(getattr(api, name), "fit")]
NAMES = np.array(list("abcd"))[Y]


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name.endswith("Probe")])
def test_a_probe_in_a_pipeline_with_frames_and_lists(name):
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), getattr(api, name)())
    pipeline.set_params(**{key: 8 for key in pipeline.get_params() if key.endswith("max_epochs")})
    assert cross_val_score(pipeline, pd.DataFrame(X), list(NAMES), cv=2, error_score="raise").min() > 0.85


@pytest.mark.parametrize("name", [name for name in api.__all__ if name.endswith("Eraser")])
def test_an_eraser_in_a_pipeline_leaves_a_probe_the_majority(name):
    pipeline = make_pipeline(getattr(api, name)(), api.LinearProbe()).fit(X, NAMES)
    assert pipeline.score(X, NAMES) == pytest.approx(np.mean(Y == 3), abs=0.05)


def quick(name):
    estimator = getattr(api, name)()
    return estimator.set_params(**dict.fromkeys({"max_epochs", "steps"} & {*estimator.get_params()}, 2))


def near_copies(seed, jitter=0.05, texts=200, width=100):
    """Five rows a text in random order, with a coin for each text's label."""
    random = np.random.default_rng(seed)
    groups = random.permutation(np.repeat(np.arange(texts), 5))
    x = random.standard_normal((texts, width))[groups] + jitter * random.standard_normal((len(groups), width))
    return x.astype(np.float32), random.integers(2, size=texts)[groups], groups


@pytest.mark.parametrize("name", ["LinearProbe", "SparseProbe", "LowRankProbe", "MlpProbe"])
@pytest.mark.parametrize("jitter", [0.05, 0])
def test_copies_do_not_make_a_probe_sure_of_coins(name, jitter):
    (x, y, groups), (new, labels, _) = near_copies(0, jitter), near_copies(1)
    probe = getattr(api, name)().fit(x, y, groups=groups if jitter else None)
    assert log_loss(labels, probe.predict_proba(new)) < 0.8  # a coin's is 0.69


@pytest.mark.parametrize("jitter", [0.05, 0])
def test_copies_do_not_make_inlp_or_ridge_fit_noise(jitter):
    ranks, penalties = [], []
    for x, y, groups in (near_copies(seed, jitter) for seed in range(6)):
        ranks.append(api.InlpEraser().fit(x, y, groups=groups if jitter else None).edit_.rank)
        penalties.append(api.RidgeProbe([1e-4, 10]).fit(x, y, groups=groups if jitter else None).penalty_)
    assert np.mean(ranks) < 2 and penalties == [10] * 6


def test_held_out_rows_share_no_group_and_no_copy_with_the_others():
    x, y, groups = near_copies(0)
    x[:, 0], x[::10] = groups, -1  # the first unit tells the group, but for one row that many groups hold
    (train, _), (held, labels) = hold_out(x, y, [f"text {group}" for group in groups])
    assert not {*train[:, 0]} & {*held[:, 0]} and len({*held[:, 0]}) == 30
    assert labels.mean() == pytest.approx(y.mean(), abs=0.05)
    for few in ({"groups": 0 * groups, "x": x}, {"x": np.eye(2)[y]}):
        with pytest.raises(api.ProbelineError, match="too few to hold some out"):
            api.LinearProbe().fit(y=y, **few)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_missing_label_is_refused(name):
    x, names, numbers = X[:40], list(NAMES[:39]), list(Y[:39])
    for y in (
        [*names, None],
        [*names, np.nan],
        np.array([*numbers, np.nan]),
        np.array([*numbers, np.inf]),
        pd.Series([*numbers, None], dtype="Int64"),
        pd.Series([*names, None], dtype="category"),
        torch.tensor([*numbers, np.nan]),
    ):
        with pytest.raises(api.ProbelineError, match=r"1 of the labels are NaN, None .* row 39"):
            quick(name).fit(x, y)
        if name != "MeanDifferenceProbe":
            with pytest.raises(api.ProbelineError, match="1 of the dev labels"):
                quick(name).fit(x, Y[:40], (x, y))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_tensors_give_what_arrays_do(name):
    x, y = torch.tensor(X[:200]).bfloat16().requires_grad_(), torch.tensor(Y[:200])
    plain, use = x.detach().float().numpy(), "predict" if name.endswith("Probe") else "transform"
    expected = getattr(quick(name).fit(plain, Y[:200], groups=np.arange(200) // 2), use)(plain)
    with torch.inference_mode():
        fitted = quick(name).fit(x, y, groups=torch.arange(200) // 2)
    for rows in (x, x.float(), list(x)):
        np.testing.assert_array_equal(getattr(fitted, use)(rows), expected)
    with pytest.raises(api.ProbelineError, match="NaN"):
        getattr(fitted, use)(x * np.nan)
    if use == "predict":
        assert fitted.score(x, y) == np.mean(expected == Y[:200])
    else:
        (edited := fitted.edit_.apply(x)).sum().backward()
        assert edited.dtype == torch.bfloat16 and x.grad.any()
        np.testing.assert_allclose(edited.detach().float(), expected, rtol=0.01, atol=1e-3)


def test_a_search_over_a_probe_of_a_quantity():
    search = GridSearchCV(api.RidgeProbe(), {"penalties": [[1000], [0.001]]}, cv=2).fit(X, X[:, 0].astype(float))
    assert search.best_params_ == {"penalties": [0.001]} and search.best_score_ > 0.99


def test_a_notebook_gets_the_rows_and_erasers_behind_the_tables(finished):
    results = api.Results(finished.folder / "results/study")
    train, dev, test = (results.rows("where", split, -1, property="deprel") for split in ("train", "dev", "test"))
    reported = value(results.table("where"), property="deprel", metric="accuracy", condition="probe", layer="3")
    assert 100 * api.LinearProbe().fit(*train, dev=dev).score(*test) == pytest.approx(reported, abs=0.2)
    x, _ = results.rows("used", "test", "head")
    moved = np.square(results.eraser("used", "leace").apply(x) - x).sum(axis=1).mean()
    where = {"metric": "displacement", "condition": "amnesic", "method": "leace"}
    assert moved == pytest.approx(value(results.table("used"), **where), rel=1e-3)
    with pytest.raises(api.ProbelineError, match="Choose one with property="):
        results.rows("where", "train", 1)
    with pytest.raises(api.ProbelineError, match="no layer 3"):
        results.eraser("used", "leace", -1)
    with pytest.raises(api.ProbelineError, match="Did you mean 'leace'"):
        results.eraser("used", "leech")


def test_the_code_in_the_docs_runs(finished):
    code = "\n".join(
        re.findall(
            r"```python\n(from probeline.api .*?)```",
            (ROOT / "docs/extending.md").read_text(),
            re.DOTALL,
        )
    )
    code = code.replace("results/example", str(finished.folder / "results/study")).replace("layer=7", "layer=2")
    exec(code, names := {})
    assert names["after"] < names["before"]
