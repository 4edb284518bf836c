"""The settings of the lenses, which read each layer with the model's own output head."""

from typing import Literal

from pydantic import PositiveFloat

from probeline.corpus.tasks import CLASSES, NUMBERS, TREES
from probeline.errors import ProbelineError
from probeline.measures.direct import OfModel
from probeline.measures.metric import Metric
from probeline.settings.section import Rounds
from probeline.sites import HEAD, Layer
from probeline.stats.scales import SHARE
from probeline.store.contents import Manifest


class Lens(OfModel):
    tasks, has_property = (CLASSES, NUMBERS, TREES), False
    metrics = {
        "kl": Metric("KL", "nats", "The divergence of the lens's prediction of a piece from the model's own.", 2),
        "lm_accuracy": Metric("word prediction", "%", "The share of pieces that the lens puts first.", limits=SHARE),
    }
    caption = (
        "The logit lens hands a layer to the model's output head as it is. The tuned lens first maps it affinely, "
        "to match the model's own predictions. Neither shows that the model uses what it reads."
    )

    @classmethod
    def figure(cls) -> str:
        return "lens"

    @property
    def extra_layers(self) -> list[Layer]:
        return [HEAD]

    def require_model(self, manifest: Manifest, layers: list[str]) -> None:
        if manifest["kind"] not in ("masked", "causal") or manifest["classes"] or not manifest["head"]:
            raise ProbelineError("it needs a masked or causal model with a head that predicts words. Remove it.")
        if not any(layer.isdecimal() for layer in layers):
            raise ProbelineError("it reads whole layers, and no other site. Add a numbered layer to its `layers`.")


class LogitLens(Lens):
    """What each layer predicts if the blocks above it are skipped (nostalgebraist 2020)."""

    title = "the logit lens"
    citation = "nostalgebraist2020"
    implementation = "probeline.measures.lenses:logit_lens"

    method: Literal["logit_lens"] = "logit_lens"

    def predictions(self, layers: int, rows: float) -> float:
        return 2 * layers * rows


class TunedLens(Lens):
    """The same after an affine map, which is trained to match the model's own predictions (Belrose et al. 2023)."""

    title = "the tuned lens"
    citation = "belrose2023lens"
    implementation = "probeline.measures.lenses:tuned_lens"

    method: Literal["tuned_lens"] = "tuned_lens"
    learning_rate: PositiveFloat = 3e-3
    """Adam's. After the first 200 steps, it is halved whenever an epoch does not lower the KL on dev."""
    max_epochs: Rounds = 100
    """An epoch has 5,120 rows. Four without a gain end the fit, and one that needs more than this is reported."""

    def predictions(self, layers: int, rows: float) -> float:
        return layers * (2 * rows + 20_000 * min(self.max_epochs, 60))
