"""Mean projection (Haghighatkhah et al. 2022): project out the differences between the class means."""

import numpy as np

from probeline.erasers.edit import Edit
from probeline.erasers.eraser import ClosedForm
from probeline.erasers.mean_projection_settings import MeanProjection
from probeline.probes.labelled import Labelled
from probeline.store.stream import Matrix, mean_of

_DEFAULT = MeanProjection()


class MeanProjectionEraser(ClosedForm):
    """An eraser that projects out the differences between the class means (Haghighatkhah et al. 2022).

    These differences span the same space as the covariance Σxz of the rows with the concept. The eraser projects out
    Σxz, so it also works for a continuous concept.

    Parameters
    ----------
    keep_mean : bool, default False
        Whether to project around the mean row, which then stays as it is. By default the projection is around the
        origin.

    Attributes
    ----------
    edit_ : Edit
        The fitted edit. `edit_.rank` is the number of directions that it removes.
    mean_ : ndarray of shape (width,)
        The mean of the training rows.
    n_features_in_ : int
        The width of the training rows.

    Examples
    --------
    >>> import numpy as np
    >>> from probeline.api import MeanProjectionEraser
    >>> x = np.random.default_rng(0).normal(size=(400, 5))
    >>> y = np.arange(400) % 2
    >>> x[:, 3] += 6 * y  # unit 3 holds the class
    >>> def gap(rows):  # the distance between the class means
    ...     return round(float(np.linalg.norm(rows[y == 1].mean(0) - rows[y == 0].mean(0))), 1)
    >>> eraser = MeanProjectionEraser().fit(x, y)
    >>> gap(x), gap(eraser.transform(x)), eraser.edit_.rank
    (6.0, 0.0, 1)
    """

    streams = MeanProjection.streams

    def __init__(self, keep_mean: bool = _DEFAULT.keep_mean) -> None:
        self.keep_mean = keep_mean

    def _fit(self, x: Matrix, y: np.ndarray, dev: Labelled, device: str, seed: int) -> Edit:
        self.mean_ = mean_of(x)
        return self.twin_edits(x, [y], device)[0]

    def _solve(self, sigma_xz: np.ndarray, most: int) -> Edit:
        u, s, _ = np.linalg.svd(sigma_xz, full_matrices=False)
        rank = min(int((s > 1e-10 * max(s[0], np.abs(self.mean_).max())).sum()), most)
        return Edit.projection(u[:, :rank], self.mean_ * self.keep_mean)
