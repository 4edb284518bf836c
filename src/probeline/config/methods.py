"""The registries of probes, erasers and readers: names, settings, and where the code is.

The code is imported only by the job that runs it, so that reading a config never imports torch.
"""

import pkgutil
from functools import partial, reduce
from operator import or_
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, SerializeAsAny

from probeline.config.section import BadKey, Section, Several, require_known


class Method(Section):
    implementation: ClassVar[str]

    method: str
    """Which method."""
    name: str | None = Field(default=None, min_length=1)
    """The method's name in tables and figures; needed to tell two settings of one method apart."""

    @property
    def label(self) -> str:
        return self.name or self.method

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of the implementation's constructor."""
        return self.model_dump(mode="json", exclude={"method", "name"})


class Linear(Method):
    """Multinomial logistic regression on standardised features."""

    implementation = "probeline.probes.linear:LinearProbe"

    method: Literal["linear"] = "linear"
    penalties: Several[PositiveFloat] = Field(default=[10, 1, 0.1, 0.01, 0.001, 0.0001, 0.00001])
    """L2 penalties, tried from the strongest down until the log-loss on dev is 5% above its best."""
    tolerance: PositiveFloat = 1e-3
    """A fit has converged when its loss is estimated to be within this share of the minimum."""
    max_passes: PositiveInt = 300
    """The most passes over the rows for one penalty. A fit that needs more is reported as not converged."""


class Inlp(Method):
    """Iterative nullspace projection (Ravfogel et al. 2020)."""

    implementation = "probeline.erasers.inlp:InlpEraser"

    method: Literal["inlp"] = "inlp"
    max_rounds: PositiveInt = 100
    """The most classifiers to project out."""
    margin: float = Field(default=1.0, ge=0)
    """Stop when a classifier's dev accuracy is within this many points of the majority baseline."""
    penalty: PositiveFloat = 1e-4
    """The classifiers' L2 penalty, on features scaled to a mean variance of 1."""
    keep_mean: bool = False
    """Project around the mean vector, not the origin. Off, as in the amnesic probing paper."""


class Leace(Method):
    """Least-squares concept erasure (Belrose et al. 2023)."""

    implementation = "probeline.erasers.leace:LeaceEraser"

    method: Literal["leace"] = "leace"


PROBES: dict[str, type[Method]] = {"linear": Linear}
ERASERS: dict[str, type[Method]] = {"inlp": Inlp, "leace": Leace}
READERS = {"conllu": "probeline.corpus.conllu:read"}


def build(method: dict[str, Any]) -> Any:
    """The estimator that a job's `{implementation, settings}` describes."""
    return pkgutil.resolve_name(method["implementation"])(**method["settings"])


def _choose(what: str, registry: dict[str, type[Method]], value: Any) -> Any:
    if isinstance(value, Method):
        return value
    settings = value if isinstance(value, dict) else {"method": value}
    if "method" not in settings:
        raise BadKey(f"say which {what} this is, as in {{method: {next(iter(registry))}, ...}}.")
    require_known(what, settings["method"], registry)
    return registry[settings["method"]].model_validate(settings)


def _choice(what: str, registry: dict[str, type[Method]]) -> BeforeValidator:
    written = reduce(or_, registry.values(), Literal[*registry])
    return BeforeValidator(partial(_choose, what, registry), json_schema_input_type=written)


Probe = Annotated[SerializeAsAny[Method], _choice("probe", PROBES)]
Eraser = Annotated[SerializeAsAny[Method], _choice("eraser", ERASERS)]
