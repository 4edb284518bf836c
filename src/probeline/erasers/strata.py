"""Erasure within strata: an eraser is fitted, and tested, on rows from which the strata's differences are gone.

The edit itself never sees a stratum. One that did would write the gold label into the model.
"""

from typing import NamedTuple

import numpy as np

from probeline.probes.labelled import UNSEEN, codes_in


class Strata(NamedTuple):
    names: np.ndarray
    offsets: np.ndarray
    """Each stratum's mean minus the mean of all rows, (strata, width)."""

    @classmethod
    def of(cls, x: np.ndarray, given: np.ndarray) -> "Strata":
        names, mean = np.unique(given), x.mean(axis=0, dtype=np.float64)
        return cls(names, np.stack([x[given == name].mean(axis=0, dtype=np.float64) - mean for name in names]))

    def level(self, x: np.ndarray, given: np.ndarray) -> np.ndarray:
        """The rows with every stratum moved to the same mean. One that training lacked stays where it is."""
        codes = codes_in(self.names, given)
        return (x - np.where((codes == UNSEEN)[:, None], 0, self.offsets[codes])).astype(x.dtype)
