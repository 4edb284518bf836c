"""The base of all registries of methods, and that of erasers: names, settings, and where the code is.

The code is imported only by the job that runs it, so that reading a config never imports torch.
"""

import pkgutil
from functools import partial, reduce
from operator import or_
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, SerializeAsAny

from probeline.config.class_names import ClassName
from probeline.config.own_code import load
from probeline.config.section import BadKey, Rounds, Section, Width, require_known
from probeline.limits import STEPS


class Method(Section):
    implementation: ClassVar[str]
    erases: ClassVar[bool] = True  # an edit that does not gets no verdict
    iterative: ClassVar[bool] = False  # each of its placebos would cost a whole fit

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

    def takes(self, key: str) -> bool:
        return key in self.settings or "options" in self.settings

    def changed(self, settings: dict[str, Any]) -> Self:
        """With other settings. Of code that is not ours, these are its options."""
        own = self.model_dump()
        return self.model_validate(own | ({"options": own["options"] | settings} if "options" in own else settings))


class Own(Method):
    """One whose code is the user's."""

    method: Literal["own"] = "own"
    code: str = Field(pattern=r"^.+:\w+$")
    """`file.py:Name`, or `module:Name`. An edit to it, or to a module beside it that it imports, reruns its uses."""
    options: dict[str, Any] = Field(default={})
    """Its keyword arguments."""

    @property
    def label(self) -> str:
        return self.name or self.code.rpartition(":")[2]


class Inlp(Method):
    """Iterative nullspace projection (Ravfogel et al. 2020)."""

    implementation = "probeline.erasers.inlp:InlpEraser"
    iterative = True

    method: Literal["inlp"] = "inlp"
    max_rounds: Rounds = 100
    """The most classifiers to project out."""
    margin: float = Field(default=1.0, ge=0)
    """Stop when a classifier's dev accuracy is within this many points of the majority baseline."""
    penalty: PositiveFloat = 1e-4
    """The classifiers' L2 penalty, on features scaled to a mean variance of 1 (for `sgd`, on raw ones)."""
    keep_mean: bool = False
    """Project around the mean vector, not the origin. Off, as in the amnesic probing paper."""
    classifier: Literal["logistic", "sgd"] = "logistic"
    """A converged multinomial classifier, or the paper's: scikit-learn's SGD. A continuous concept gets ridge."""
    rounds: Rounds | None = None
    """Run exactly this many rounds, whatever the accuracy."""
    balanced: bool = False
    """Cut every class down to the size of the rarest, in training and on dev."""


class Leace(Method):
    """Least-squares concept erasure (Belrose et al. 2023)."""

    implementation = "probeline.erasers.leace:LeaceEraser"

    method: Literal["leace"] = "leace"
    shrinkage: bool | None = None
    """Whether to add a ridge to the covariance. By default only with fewer than five rows for each dimension."""


class MeanProjection(Method):
    """Project out the differences between the class means (Haghighatkhah et al. 2022)."""

    implementation = "probeline.erasers.mean_projection:MeanProjectionEraser"

    method: Literal["mean_projection"] = "mean_projection"
    keep_mean: bool = False
    """Project around the mean vector, not the origin."""


class Rlace(Method):
    """A projection found by a minimax game (Ravfogel et al. 2022)."""

    implementation = "probeline.erasers.rlace:RlaceEraser"
    iterative = True

    method: Literal["rlace"] = "rlace"
    rank: Width | None = None
    """The directions to remove. By default one fewer than the classes: the least that can erase them."""
    steps: int = Field(default=1000, gt=0, le=STEPS)
    """Moves of each player."""
    keep_mean: bool = False
    """Project around the mean vector, not the origin."""


class Scrubbing(Method):
    """LEACE at all of the experiment's layers at once, each fitted on rows edited below (Belrose et al. 2023)."""

    implementation = Leace.implementation

    method: Literal["scrubbing"] = "scrubbing"
    shrinkage: bool | None = None
    """As for `leace`."""


class Steering(Method):
    erases = False

    toward: ClassName
    """The class that rows are moved to."""


class AlterRep(Steering):
    """Push rows to one class's side of INLP's directions (Ravfogel et al. 2021)."""

    implementation = "probeline.erasers.steering:AlterRepEditor"

    method: Literal["alterrep"] = "alterrep"
    alpha: float = Field(default=4, ge=0)
    """How far: a multiple of each row's own distance from the boundary."""
    rounds: Rounds = 8
    """The number of directions."""


class Gradient(Steering):
    """Step down a linear probe's loss for one class (Giulianelli et al. 2018)."""

    implementation = "probeline.erasers.steering:GradientEditor"

    method: Literal["gradient"] = "gradient"
    step: PositiveFloat = 1
    """How far a row that the probe is sure about moves, as a multiple of the distance between the class means."""


ERASERS: dict[str, type[Method]] = {
    "inlp": Inlp,
    "leace": Leace,
    "mean_projection": MeanProjection,
    "rlace": Rlace,
    "scrubbing": Scrubbing,
    "alterrep": AlterRep,
    "gradient": Gradient,
}


def build(method: dict[str, Any]) -> Any:
    """The estimator that a job's `{implementation, settings}` describes."""
    return resolve(method)(**method["settings"])


def resolve(method: dict[str, Any]) -> Any:
    """Its class or function. The user's own code comes with a `checksum`."""
    if "checksum" in method:
        return load(method["implementation"], method["checksum"])
    return pkgutil.resolve_name(method["implementation"])


def _choose(what: str, registry: dict[str, type[Method]], value: Any) -> Any:
    if isinstance(value, Method):
        return value
    settings = value if isinstance(value, dict) else {"method": value}
    if "method" not in settings:
        raise BadKey(f"say which {what} this is, as in {{method: {next(iter(registry))}, ...}}.")
    name = str(settings["method"])
    if name.endswith(".py") and "own" in registry:
        raise BadKey(f'name the class or function too, as in "{name}:Name".')
    if ":" in name and "own" in registry:
        settings = settings | {"method": "own", "code": name}
    elif "sklearn" in registry and name.lower() not in registry and name.rpartition(".")[2][:1].isupper():
        settings = settings | {"method": "sklearn", "estimator": name}
    require_known(what, settings["method"], registry)
    return registry[settings["method"]].model_validate(settings)


def choice(what: str, registry: dict[str, type[Method]]) -> BeforeValidator:
    """A method is written as its name, or as its settings."""
    written = reduce(or_, [*registry.values(), *[str] * ("own" in registry)], Literal[*registry])
    return BeforeValidator(partial(_choose, what, registry), json_schema_input_type=written)


Eraser = Annotated[SerializeAsAny[Method], choice("eraser", ERASERS)]
