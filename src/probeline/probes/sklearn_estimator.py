"""Any scikit-learn estimator as a probe."""

from typing import Any

from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.discovery import all_estimators

from probeline.errors import ProbelineError, suggest


def estimator(estimator: str, options: dict[str, Any], standardise: bool) -> Any:
    known, name = dict(all_estimators(["classifier", "regressor"])), estimator.rpartition(".")[2]
    if name not in known or (name != estimator and not estimator.startswith("sklearn.")):
        advice = suggest(name, known) if name == estimator else "Name another package's as `module:Class`."
        raise ProbelineError(f"scikit-learn has no classifier or regressor '{estimator}'. {advice}")
    try:
        made = known[name](**options)
        made._validate_params()
    except (TypeError, ValueError) as error:
        raise ProbelineError(f"{name} refuses its `options` ({error}). Correct them.") from error
    return make_pipeline(StandardScaler(), made) if standardise else made
