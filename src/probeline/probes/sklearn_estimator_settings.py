"""The settings of a scikit-learn estimator as a probe."""

from typing import Any, Literal

from pydantic import Field

from probeline.corpus.tasks import CLASSES, NUMBERS
from probeline.probes.settings import ProbeMethod


class Sklearn(ProbeMethod):
    """Any scikit-learn classifier or regressor. Its bare name will do. Its predictions are kept, not its weights."""

    implementation = "probeline.probes.sklearn_estimator:estimator"
    tasks = (CLASSES, NUMBERS)

    method: Literal["sklearn"] = "sklearn"
    estimator: str = Field(pattern=r"^[\w.]+$")
    """The class, as in `RandomForestClassifier`."""
    options: dict[str, Any] = Field(default={})
    """The arguments of its constructor."""
    standardise: bool = True
    """Put a `StandardScaler` before it."""

    @property
    def label(self) -> str:
        return self.name or self.estimator

    @property
    def description(self) -> str:
        return f"scikit-learn's {self.estimator}"

    @property
    def uses_gpu(self) -> bool:
        return False
