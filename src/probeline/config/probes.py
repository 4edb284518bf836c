"""The registry of probes: names, settings, what each can predict, and where its code is."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from probeline import limits
from probeline.config.methods import Method, Own, choice
from probeline.config.section import BadKey, Rounds, Several, Width
from probeline.config.tasks import CLASSES, NUMBERS, TREES


class ProbeMethod(Method):
    tasks: ClassVar[tuple[str, ...]] = (CLASSES,)
    procedure: ClassVar[str] = "probeline.experiments.probing:run"
    """The function that its job calls."""
    reads: ClassVar[Literal["layer", "stack", "model"]] = "layer"
    """One layer of a dump, a layer with all those below it, or the model itself."""
    gives_probabilities: ClassVar[bool] = True

    def for_task(self, task: str) -> "ProbeMethod":
        return self

    @property
    def ladder(self) -> list[dict[str, Any]]:
        """Changes to its settings, from a simple probe to a complex one."""
        return []


class Ridge(ProbeMethod):
    """Least squares with an L2 penalty, on standardised features. Each class is a target of +1 against −1."""

    implementation = "probeline.probes.ridge:RidgeProbe"
    tasks, gives_probabilities = (CLASSES, NUMBERS), False

    method: Literal["ridge"] = "ridge"
    penalties: Several[PositiveFloat] = Field(default=[1000, 100, 10, 3, 1, 0.3, 0.1, 0.01, 0.001, 0.0001])
    """The one with the least squared error on dev is kept."""

    @property
    def ladder(self) -> list[dict[str, Any]]:
        return [{"penalties": [penalty]} for penalty in sorted(self.penalties, reverse=True)]


class Linear(ProbeMethod):
    """Multinomial logistic regression on standardised features. For a continuous target it is `ridge`."""

    implementation = "probeline.probes.linear:LinearProbe"
    tasks = (CLASSES, NUMBERS)

    method: Literal["linear"] = "linear"
    penalties: Several[PositiveFloat] = Field(default=[10, 1, 0.1, 0.01, 0.001, 0.0001, 0.00001])
    """L2 penalties, tried from the strongest down until the log-loss on dev is 5% above its best."""
    tolerance: PositiveFloat = 1e-3
    """A fit has converged when its loss is estimated to be within this share of the minimum."""
    max_passes: Rounds = 300
    """The most passes over the rows for one penalty. A fit that needs more is reported as not converged."""

    def for_task(self, task: str) -> ProbeMethod:
        if task != NUMBERS:
            return self
        return Ridge() if self.penalties == Linear().penalties else Ridge(penalties=self.penalties)

    @property
    def ladder(self) -> list[dict[str, Any]]:
        return [{"penalties": [penalty]} for penalty in sorted(self.penalties, reverse=True)]


class MeanDifference(ProbeMethod):
    """The nearest class mean. For two classes, the direction between their means, cut half-way."""

    implementation = "probeline.probes.means:MeanDifferenceProbe"
    gives_probabilities = False

    method: Literal["mean_difference"] = "mean_difference"


class Sparse(ProbeMethod):
    """The linear probe on the best k units, beside k random ones."""

    implementation = "probeline.probes.sparse:SparseProbe"

    method: Literal["sparse"] = "sparse"
    k: Several[Width] = Field(default=[1, 4, 16, 64])
    """Each is a `step` of a curve. The largest is the probe's own result."""
    draws: int = Field(default=3, ge=2, le=limits.REPEATS)
    """How many sets of random units are drawn for each k."""

    @property
    def ladder(self) -> list[dict[str, Any]]:
        return [{"k": [k]} for k in sorted(self.k)]


class Descended(ProbeMethod):
    learning_rate: PositiveFloat = 1e-3
    """Adam's. It is halved whenever an epoch does not lower the loss on dev."""
    max_epochs: Rounds = 100
    """Training stops after four such epochs in a row. A fit that needs more than this is reported as not converged."""


class LowRank(Descended):
    """Logistic regression through a bottleneck."""

    implementation = "probeline.probes.networks:LowRankProbe"

    method: Literal["low_rank"] = "low_rank"
    rank: Width = 8
    """The width of the bottleneck."""

    @property
    def ladder(self) -> list[dict[str, Any]]:
        return [{"rank": rank} for rank in sorted({1, 2, 4, 8, 16, self.rank})]


def _layer_widths(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    try:
        return handler(value)
    except ValidationError as error:  # whose message would speak of one side of the union alone
        raise BadKey(f"write a width of 1 to {limits.WIDTH:,}, or a list of 1 to {limits.DEPTH} of them.") from error


Widths = Annotated[
    Annotated[list[Width], Field(min_length=1, max_length=limits.DEPTH)] | Width, WrapValidator(_layer_widths)
]


class Mlp(Descended):
    """A network of rectified units, on standardised features."""

    implementation = "probeline.probes.networks:MlpProbe"
    tasks = (CLASSES, NUMBERS)

    method: Literal["mlp"] = "mlp"
    hidden: Widths = 256
    """The width of the hidden layer, or a list of widths."""
    dropout: float = Field(default=0, ge=0, lt=1)
    """The share of hidden units that is dropped in training."""

    @property
    def ladder(self) -> list[dict[str, Any]]:
        return [{"hidden": width} for width in (2, 8, 32, 128, 512)]


class LayerMix(Descended):
    """A linear probe on a learned mix of a layer and all the experiment's layers below it (Tenney et al. 2019)."""

    implementation = "probeline.probes.networks:LayerMixProbe"
    tasks, reads = (CLASSES, NUMBERS), "stack"

    method: Literal["layer_mix"] = "layer_mix"


class Structural(Descended):
    """A map under which squared distances between words fit their distances in the tree (Hewitt and Manning 2019)."""

    implementation = "probeline.probes.structural:DistanceProbe"
    tasks, procedure = (TREES,), "probeline.experiments.structure:run"

    method: Literal["structural"] = "structural"
    rank: Width = 64
    """The width of the mapped vectors."""


class StructuralDepth(Descended):
    """A map under which a word's squared norm fits its depth in the tree."""

    implementation = "probeline.probes.structural:DepthProbe"
    tasks, procedure = (TREES,), Structural.procedure

    method: Literal["structural_depth"] = "structural_depth"
    rank: Width = 64
    """The width of the mapped vectors."""


class Attention(ProbeMethod):
    """Each attention head as a parser (Clark et al. 2019). Heads are chosen on dev."""

    implementation = procedure = "probeline.experiments.attention:run"
    tasks, reads = (TREES,), "model"

    method: Literal["attention"] = "attention"


class PerturbedMasking(ProbeMethod):
    """The tree of how far masking one word moves another's vector (Wu et al. 2020)."""

    implementation = procedure = "probeline.experiments.impacts:run"
    tasks, reads = (TREES,), "model"

    method: Literal["perturbed_masking"] = "perturbed_masking"
    sentences: PositiveInt = 50
    """The size of a seeded sample of the scored sentences."""
    max_words: int = Field(default=20, ge=3)
    """Longer sentences are left out, since the cost grows with the cube of the length."""


class Sklearn(ProbeMethod):
    """Any scikit-learn classifier or regressor. Its bare name will do. Its predictions are kept, not its weights."""

    implementation = "probeline.probes.library:estimator"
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


class OwnProbe(Own, ProbeMethod):
    """[Your own estimator](probing.md#your-own-probe-or-measure). Its `code` alone will do."""

    tasks = (CLASSES, NUMBERS)


PROBES: dict[str, type[Method]] = {
    "linear": Linear,
    "ridge": Ridge,
    "low_rank": LowRank,
    "mlp": Mlp,
    "mean_difference": MeanDifference,
    "sparse": Sparse,
    "layer_mix": LayerMix,
    "structural": Structural,
    "structural_depth": StructuralDepth,
    "attention": Attention,
    "perturbed_masking": PerturbedMasking,
    "sklearn": Sklearn,
    "own": OwnProbe,
}
Probe = Annotated[SerializeAsAny[ProbeMethod], choice("probe", PROBES)]
