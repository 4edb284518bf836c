"""The settings of the methods that read trees off the model itself."""

from typing import Literal

from pydantic import Field, PositiveInt

from probeline.corpus.tasks import TREES
from probeline.probes.settings import ProbeMethod


class Attention(ProbeMethod):
    """Each attention head as a parser (Clark et al. 2019). Heads are chosen on dev."""

    title = "attention heads read as parsers"
    citation = "clark2019"
    implementation = "probeline.models.word_links:word_attention"
    tasks, reads = (TREES,), "model"

    method: Literal["attention"] = "attention"


class PerturbedMasking(ProbeMethod):
    """The tree of how far masking one word moves another's vector (Wu et al. 2020)."""

    title = "perturbed masking"
    citation = "wu2020"
    implementation = "probeline.models.word_links:impacts"
    tasks, reads = (TREES,), "model"

    method: Literal["perturbed_masking"] = "perturbed_masking"
    sentences: PositiveInt = 50
    """The size of a seeded sample of the scored sentences."""
    max_words: int = Field(default=20, ge=3)
    """Longer sentences are left out, since the cost grows with the cube of the length."""
