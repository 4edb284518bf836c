"""Everything in `probeline.api` is documented, has an example that runs, and meets scikit-learn's checks."""

import doctest
import inspect
import re
import tarfile

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks
from workspace import ROOT

from probeline import api
from probeline.probes import fitting

ESTIMATORS = [
    api.LinearProbe(),
    api.RidgeProbe(),
    api.MeanDifferenceProbe(),
    api.SparseProbe(),
    api.LowRankProbe(learning_rate=0.03, max_epochs=2),
    api.MlpProbe(hidden=8, learning_rate=0.03, max_epochs=2),
    api.LeaceEraser(),
    api.MeanProjectionEraser(),
    api.InlpEraser(max_rounds=2),
    api.RlaceEraser(steps=5),
]
CLASSIFIERS = (api.LinearProbe, api.MeanDifferenceProbe, api.SparseProbe)
ERASERS = (api.LeaceEraser, api.MeanProjectionEraser, api.InlpEraser, api.RlaceEraser)
HOLDING_OUT = (api.LinearProbe, api.RidgeProbe, api.SparseProbe, api.LowRankProbe, api.MlpProbe, api.InlpEraser)
TWO_COLUMNS = "For two classes, `decision_function` gives a column for each, where scikit-learn gives one in all."
EXPECTED_FAILURES = {
    "check_classifiers_classes": (CLASSIFIERS, TWO_COLUMNS),
    "check_classifiers_train": (CLASSIFIERS, TWO_COLUMNS),
    "check_classifiers_regression_target": (CLASSIFIERS, "Float labels are not refused: each value is a class."),
    "check_supervised_y_2d": (CLASSIFIERS, "Labels of shape (n, 1) are refused, where scikit-learn flattens them."),
    "check_fit2d_1sample": (HOLDING_OUT, "A single row is too few to hold some out, which is a plain ProbelineError."),
    "check_fit2d_predict1d": (ERASERS, "`transform` takes any shape (..., width), so it accepts a single vector."),
    "check_n_features_in_after_fitting": (ERASERS, "A wrong width is refused, but not in scikit-learn's words."),
}
Y = np.arange(60) % 3
X = np.random.default_rng(0).normal(size=(60, 4)) + 3 * np.eye(4)[Y]


@parametrize_with_checks(ESTIMATORS)
@pytest.mark.slow
def test_scikit_learns_checks(estimator, check, monkeypatch):
    """An expected failure must fail. scikit-learn's `xfail_strict` would do the same, but needs version 1.8."""
    if check.func.__name__.endswith("_invariance"):  # how a product in float32 is rounded depends on the rows beside it
        close = "sklearn.utils.estimator_checks.assert_allclose"
        monkeypatch.setattr(close, lambda ours, theirs, **_: np.testing.assert_allclose(ours, theirs, 1e-5, 1e-5))
    kinds, reason = EXPECTED_FAILURES.get(check.func.__name__, ((), ""))
    if not isinstance(estimator, kinds):
        check(estimator)
        return
    try:
        check(estimator)
    except (AssertionError, api.ProbelineError):
        return
    pytest.fail(f"The check passes now. Remove it from EXPECTED_FAILURES, which says: {reason}")


def test_every_estimator_is_checked():
    checked = {type(estimator).__name__ for estimator in ESTIMATORS}
    assert checked == {name for name in api.__all__ if hasattr(getattr(api, name), "fit")}


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_misuse_raises_a_probeline_error_that_scikit_learn_understands(estimator):
    estimator = clone(estimator)
    use = estimator.transform if isinstance(estimator, ERASERS) else estimator.predict
    with pytest.raises(api.ProbelineError, match="not fitted yet") as error:
        use(X)
    assert isinstance(error.value, NotFittedError)
    assert estimator.fit(X, Y).n_features_in_ == 4
    with pytest.raises(api.ProbelineError, match=r"expecting 4 features|for width 4, not 1") as error:
        use(X[:, :1])  # numpy would broadcast this width
    assert isinstance(error.value, ValueError)


def test_bad_rows_keep_their_message_in_a_study():
    with pytest.raises(api.ProbelineError, match=r"^the rows hold NaN"):
        fitting.fit(api.LinearProbe, (X * np.nan, Y), (X, Y))


def public_methods(cls):
    """The methods that probeline defines or overrides, without those that come from scikit-learn."""
    methods = [method for name, method in inspect.getmembers(cls, inspect.isfunction) if not name.startswith("_")]
    return [method for method in methods if method.__module__.startswith("probeline.")]


def names_under(heading, documented):
    """The names that a section of a numpydoc docstring lists."""
    section = re.search(rf"^{heading}\n-+\n(.*?)(?:\n\n|\Z)", inspect.getdoc(documented) or "", re.M | re.S)
    entries = re.findall(r"^\S.*", section[1], re.M) if section else []
    return [name.lstrip("*") for entry in entries for name in entry.partition(" : ")[0].split(", ")]


@pytest.mark.parametrize("name", [name for name in api.__all__ if name != "ProbelineError"])
def test_every_parameter_and_result_is_documented(name):
    cls = getattr(api, name)
    assert names_under("Parameters", cls) == list(inspect.signature(cls).parameters)
    for method in public_methods(cls):
        parameters = [parameter for parameter in inspect.signature(method).parameters if parameter != "self"]
        assert names_under("Parameters", method) == parameters, method
        assert names_under("Returns", method), method


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_every_fitted_attribute_is_documented(estimator):
    options = {"control": Y[::-1]} if isinstance(estimator, api.LinearProbe) else {}
    fitted = clone(estimator).fit(X, Y, **options)
    assert set(names_under("Attributes", type(fitted))) == {name for name in vars(fitted) if name.endswith("_")}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    with tarfile.open(ROOT / "tests" / "release" / "project.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("name", api.__all__)
def test_the_examples_run(name, project, monkeypatch):
    monkeypatch.chdir(project)
    cls, runner, report = getattr(api, name), doctest.DocTestRunner(verbose=False), []
    assert ">>>" in cls.__doc__
    for documented in (cls, *public_methods(cls)):
        # Each example starts with no names, so it must import what it uses.
        examples = doctest.DocTestParser().get_doctest(documented.__doc__ or "", {}, documented.__qualname__, None, 0)
        runner.run(examples, out=report.append)
    assert not runner.failures, "".join(report)
