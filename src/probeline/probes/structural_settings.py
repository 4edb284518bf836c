"""The settings of the structural probes."""

from typing import Literal

from probeline.corpus.tasks import TREES
from probeline.probes.settings import Descended
from probeline.settings.section import Width


class Structural(Descended):
    """A map under which squared distances between words fit their distances in the tree (Hewitt and Manning 2019)."""

    title = "structural probes for distance"
    citation = "hewitt2019structural"
    implementation = "probeline.probes.structural:DistanceProbe"
    tasks = (TREES,)

    method: Literal["structural"] = "structural"
    rank: Width = 64
    """The width of the mapped vectors."""


class StructuralDepth(Descended):
    """A map under which a word's squared norm fits its depth in the tree."""

    title = "structural probes for depth"
    citation = "hewitt2019structural"
    implementation = "probeline.probes.structural:DepthProbe"
    tasks = (TREES,)

    method: Literal["structural_depth"] = "structural_depth"
    rank: Width = 64
    """The width of the mapped vectors."""
