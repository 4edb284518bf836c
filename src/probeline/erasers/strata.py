"""Erasure within strata: an eraser is fitted, and tested, on rows from which the strata's differences are gone.

The edit itself never sees a stratum. An edit that did would write the gold label into the model.
"""

from typing import NamedTuple

import numpy as np

from probeline.probes.labelled import UNSEEN, codes_in
from probeline.store.stream import Matrix, mapped, mean_of


class Strata(NamedTuple):
    names: np.ndarray
    offsets: np.ndarray
    """Each stratum's mean minus the mean of all rows, (strata, width)."""

    @classmethod
    def of(cls, x: Matrix, given: np.ndarray) -> "Strata":
        names, mean = np.unique(given), mean_of(x)
        return cls(names, np.stack([mean_of(x[given == name]) - mean for name in names]))

    def level(self, x: Matrix, given: np.ndarray) -> Matrix:
        """Move every stratum of the rows to the same mean. A stratum that training lacked stays where it is."""
        codes = codes_in(self.names, given)
        return mapped(x, lambda rows, block: block - (codes[rows] != UNSEEN)[:, None] * self.offsets[codes[rows]])
