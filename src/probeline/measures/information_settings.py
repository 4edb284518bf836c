"""The settings of the measures in bits."""

from typing import Literal

from pydantic import NonNegativeInt

from probeline.measures.settings import OfProbe
from probeline.probes.settings import ProbeMethod
from probeline.settings.method import Arguments


class InformationGain(OfProbe):
    """The bits that a layer saves over the embeddings, and over random word vectors (Pimentel et al. 2020)."""

    title = "information gain"
    citation = "pimentel2020information"
    implementation, needs_probabilities = "probeline.measures.information:information_gain", True

    method: Literal["information_gain"] = "information_gain"

    def arguments_for(self, probe: ProbeMethod, view: str, dataset: str) -> Arguments:
        return {"masked": view == "masked"}

    @property
    def extra_layers(self) -> list[int]:
        return [0]


class Conditional(OfProbe):
    """The bits that a layer saves when it is added to a baseline layer (Hewitt et al. 2021)."""

    title = "conditional information"
    citation = "hewitt2021"
    implementation, needs_probabilities = "probeline.measures.information:conditional", True

    method: Literal["conditional"] = "conditional"
    baseline: NonNegativeInt = 0
    """The layer that is conditioned on."""

    @property
    def extra_layers(self) -> list[int]:
        return [self.baseline]
