"""Mean projection (Haghighatkhah et al. 2022): project out the differences between the class means."""

import numpy as np

from probeline.config.methods import MeanProjection
from probeline.erasers.edit import Edit
from probeline.erasers.eraser import Eraser, cross_covariance
from probeline.probes.labelled import Labelled
from probeline.store.stream import Matrix

_DEFAULT = MeanProjection()


class MeanProjectionEraser(Eraser):
    """Those differences span the columns of Σxz, which a continuous concept has too."""

    streams = True

    def __init__(self, keep_mean: bool = _DEFAULT.keep_mean) -> None:
        self.keep_mean = keep_mean

    def _fit(self, x: Matrix, y: np.ndarray, dev: Labelled, device: str, seed: int) -> Edit:
        mean, sigma_xz, most = cross_covariance(x, y, device)
        u, s, _ = np.linalg.svd(sigma_xz, full_matrices=False)
        rank = min(int((s > 1e-10 * max(s[0], np.abs(mean).max())).sum()), most)
        return Edit.projection(u[:, :rank], mean * self.keep_mean)
