"""LEACE (Belrose et al. 2023): the smallest affine edit that defeats every linear probe."""

from typing import Self

import numpy as np
import torch

from probeline.erasers.edit import Edit
from probeline.erasers.eraser import Eraser
from probeline.probes.labelled import Labelled, encode

SINGULAR_TOLERANCE = 1e-7  # on W Σxz, whose entries are at most 1; a class of one row gives far more
CHUNK = 8192


class LeaceEraser(Eraser):
    """x − W⁺ P W (x − μ), where W whitens x and P projects onto the columns of W Σxz."""

    def fit(self, x: np.ndarray, y: np.ndarray, dev: Labelled | None = None, device: str = "cpu") -> Self:
        """Fit on rows (n, width) and their classes (n,). A closed form has no use for `dev`."""
        classes, labels = encode(x, y)
        mean = torch.tensor(np.mean(x, axis=0, dtype=np.float64), device=device)
        sigma_xx, sigma_zx = mean.new_zeros(len(mean), len(mean)), mean.new_zeros(len(classes), len(mean))
        for start in range(0, len(x), CHUNK):
            rows = torch.tensor(x[start : start + CHUNK], device=device) - mean
            sigma_xx.addmm_(rows.T, rows, alpha=1 / len(x))
            sigma_zx.index_add_(0, torch.tensor(labels[start : start + CHUNK], device=device), rows, alpha=1 / len(x))

        variances, vectors = torch.linalg.eigh(sigma_xx)
        # A layer norm leaves a direction that holds only rounding error, which whitening would blow up.
        rounding = (16 * torch.finfo(torch.float32).eps) ** 2 * (sigma_xx.diag() + mean**2) @ vectors**2
        real = variances > rounding.clamp(min=variances[-1] * len(mean) * torch.finfo(torch.float64).eps)
        vectors, deviations = vectors[:, real], variances[real].sqrt()
        whiten, unwhiten = vectors / deviations, (vectors * deviations).T

        u, s, _ = torch.linalg.svd(whiten.T @ sigma_zx.T, full_matrices=False)
        u = u[:, : min(int((s > SINGULAR_TOLERANCE).sum()), len(classes) - 1)]
        self.edit_ = Edit(*(part.cpu().numpy() for part in (mean, whiten @ u, u.T @ unwhiten)))
        return self
