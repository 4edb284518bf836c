"""Mean projection (Haghighatkhah et al. 2022): project out the differences between the class means."""

import numpy as np

from probeline.erasers.edit import Edit
from probeline.erasers.eraser import ClosedForm
from probeline.erasers.mean_projection_settings import MeanProjection
from probeline.probes.labelled import Labelled
from probeline.store.stream import Matrix, mean_of

_DEFAULT = MeanProjection()


class MeanProjectionEraser(ClosedForm):
    """Those differences span the columns of Σxz, which a continuous concept has too."""

    def __init__(self, keep_mean: bool = _DEFAULT.keep_mean) -> None:
        self.keep_mean = keep_mean

    def _fit(self, x: Matrix, y: np.ndarray, dev: Labelled, device: str, seed: int) -> Edit:
        self.mean_ = mean_of(x)
        return self.twin_edits(x, [y], device)[0]

    def _solve(self, sigma_xz: np.ndarray, most: int) -> Edit:
        u, s, _ = np.linalg.svd(sigma_xz, full_matrices=False)
        rank = min(int((s > 1e-10 * max(s[0], np.abs(self.mean_).max())).sum()), most)
        return Edit.projection(u[:, :rank], self.mean_ * self.keep_mean)
