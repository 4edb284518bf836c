"""The settings of subnetwork probing."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat

from probeline.errors import ProbelineError, suggest
from probeline.measures.direct import OfModel
from probeline.measures.metric import Metric
from probeline.settings.section import BadKey, Rounds, Several, Width
from probeline.sites import HEADS, Layer, Layers, is_plain
from probeline.stats.scales import SHARE
from probeline.store.contents import Manifest

_NAMED = ("heads", "matrices", "columns", "weights")


def _name_or_number(value: Any) -> Any:
    if value in _NAMED or (type(value) is int and value > 0):
        return value
    raise BadKey(f"unknown mask '{value}'. {suggest(value, _NAMED)} Or write how many weights share a gate.")


Granularity = Annotated[Literal["heads", "matrices", "columns", "weights"] | int, BeforeValidator(_name_or_number)]


class Subnetwork(OfModel):
    """A linear probe on the part of the model that a learned mask keeps (Cao, Sanh and Rush 2021)."""

    title = "subnetwork probes"
    citation = "cao2021"
    implementation = "probeline.measures.subnetwork:subnetworks"
    step_title = "gates in the mask"
    metrics = {
        "subnetwork_accuracy": Metric(
            "accuracy", "%", "That of a linear probe on the subnetwork that a binary mask keeps.", limits=SHARE
        ),
        "gain_over_unmasked": Metric(
            "gain", "points", "That accuracy minus the linear probe's on the whole network.", limits=(-100, 100)
        ),
        "kept": Metric("share kept", "%", "The share of the heads, or of the blocks' weights, that the mask keeps."),
    }
    caption = (
        "Each gate is one bit that is learned from the labels, so a fine mask can learn the task by itself: "
        "compare with random weights. Each point is one search, and another seed can find another mask."
    )

    method: Literal["subnetwork"] = "subnetwork"
    layers: Layers = Field(default=list[Layer]([-1]))
    """The layers that are read, by default the last. The mask covers all blocks up to the layer."""
    masks: Several[Granularity] = Field(default=["heads", "matrices", "columns", "weights"])
    """What one gate covers: one of the `heads`, `matrices`, `columns` of a matrix or `weights`, or a number of weights.
    Each entry is a search of its own."""
    penalty: NonNegativeFloat = 1
    """What keeping all weights costs, in nats of cross-entropy a row. A higher one gives a smaller subnetwork."""
    learning_rate: PositiveFloat = 0.2
    """Adam's, for the gates. After the first 200 steps, each epoch that does not lower the loss on dev halves it."""
    classifier_rate: PositiveFloat = 0.3
    """The same for the classifier that is trained with the gates. It is divided by the root of a row's width."""
    batch_size: Width = 32
    """The sentences of one step. In the masked view it counts rows."""
    max_epochs: Rounds = 100
    """A search stops after four such epochs in a row. One that needs more than this is reported as not converged."""

    def passes(self, layers: int) -> float:
        return layers * len(self.masks) * 3 * min(self.max_epochs, 40)

    def require_model(self, manifest: Manifest, layers: list[str]) -> None:
        for layer in layers:
            if not is_plain(layer) or layer == "0":
                raise ProbelineError(
                    f"a subnetwork ends with a whole block, and layer {layer} does not. "
                    f"Choose its `layers` from 1 to {manifest['depth']}."
                )
        blocks = range(1, max(map(int, layers)) + 1)
        if "heads" in self.masks and any(f"{block}.{HEADS}" not in manifest["sites"] for block in blocks):
            raise ProbelineError("no one matrix of this model reads a block's heads. Remove `heads` from `masks`.")
        if manifest.get("dtype") == "float16":
            raise ProbelineError(
                "a mask's gradients vanish in float16. Set the model's `dtype` to float32 or bfloat16."
            )
