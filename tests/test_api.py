"""The notebook API, and the estimators in scikit-learn's pipelines."""

import re

import numpy as np
import pandas as pd
import pytest
from builders import classes_in_noise, value
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from workspace import ROOT

from probeline import api

X, Y = classes_in_noise(rows=900, signal=1)
NAMES = np.array(list("abcd"))[Y]


@pytest.mark.parametrize("name", [name for name in api.__all__ if name.endswith("Probe")])
def test_a_probe_in_a_pipeline_with_frames_and_lists(name):
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), getattr(api, name)())
    pipeline.set_params(**{key: 8 for key in pipeline.get_params() if key.endswith("max_epochs")})
    assert cross_val_score(pipeline, pd.DataFrame(X), list(NAMES), cv=2, error_score="raise").min() > 0.85


@pytest.mark.parametrize("name", [name for name in api.__all__ if name.endswith("Eraser")])
def test_an_eraser_in_a_pipeline_leaves_a_probe_the_majority(name):
    pipeline = make_pipeline(getattr(api, name)(), api.LinearProbe()).fit(X, NAMES)
    assert pipeline.score(X, NAMES) == pytest.approx(np.mean(Y == 3), abs=0.05)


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
        re.findall(r"```python\n(from probeline.api .*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)
    )
    code = code.replace("results/example", str(finished.folder / "results/study")).replace("layer=7", "layer=2")
    exec(code, names := {})
    assert names["after"] < names["before"]
