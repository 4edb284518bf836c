"""Erasure within strata: what another property explains is taken out first, and put back afterwards."""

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

    def offsets_of(self, given: np.ndarray) -> np.ndarray:
        """One for each row; zero for a stratum that training lacked."""
        codes = codes_in(self.names.astype(str), np.asarray(given, str))
        return np.where((codes == UNSEEN)[:, None], 0, self.offsets[codes])

    def level(self, x: np.ndarray, given: np.ndarray) -> np.ndarray:
        """The rows with every stratum moved to the same mean."""
        return (x - self.offsets_of(given)).astype(x.dtype)
