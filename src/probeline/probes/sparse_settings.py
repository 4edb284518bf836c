"""The settings of the sparse probe."""

from typing import Literal

from pydantic import Field

from probeline import limits
from probeline.probes.settings import ProbeMethod
from probeline.settings.method import Arguments
from probeline.settings.section import Several, Width


class Sparse(ProbeMethod):
    """The linear probe on the best k units, beside k random ones."""

    title = "sparse linear probes"
    implementation = "probeline.probes.sparse:SparseProbe"
    is_saved = True

    method: Literal["sparse"] = "sparse"
    k: Several[Width] = Field(default=[1, 4, 16, 64])
    """Each is a `step` of a curve. The largest is the probe's own result."""
    draws: int = Field(default=3, ge=2, le=limits.REPEATS)
    """How many sets of random units are drawn for each k."""

    @property
    def ladder(self) -> list[Arguments]:
        return [{"k": [k]} for k in sorted(self.k)]
