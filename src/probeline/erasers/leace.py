"""LEACE (Belrose et al. 2023): the smallest affine edit that defeats every linear probe."""

from functools import partial

import numpy as np
import torch

from probeline.erasers.edit import Edit
from probeline.erasers.eraser import Eraser, cross_covariance
from probeline.probes.features import add_products, symmetric
from probeline.probes.labelled import Labelled
from probeline.store.stream import Matrix

SINGULAR_TOLERANCE = 1e-7  # on W Σxz, whose entries are at most 1; a class of one row gives far more


class LeaceEraser(Eraser):
    """x − W⁺ P W (x − μ), where W whitens x and P projects onto the columns of W Σxz."""

    streams = True

    def _fit(self, x: Matrix, y: np.ndarray, dev: Labelled, device: str, seed: int) -> Edit:
        products = torch.zeros(x.shape[1], x.shape[1], dtype=torch.float64, device=device)
        *moments, most = cross_covariance(x, y, device, partial(add_products, products))
        mean, sigma_xz = (torch.tensor(moment, device=device) for moment in moments)
        sigma_xx = symmetric(products) / len(x)

        variances, vectors = torch.linalg.eigh(sigma_xx)
        # A layer norm leaves a direction that holds only rounding error, which whitening would blow up.
        rounding = (16 * torch.finfo(torch.float32).eps) ** 2 * (sigma_xx.diag() + mean**2) @ vectors**2
        real = variances > rounding.clamp(min=variances[-1] * len(mean) * torch.finfo(torch.float64).eps)
        vectors, deviations = vectors[:, real], variances[real].sqrt()
        whiten, unwhiten = vectors / deviations, (vectors * deviations).T

        u, s, _ = torch.linalg.svd(whiten.T @ sigma_xz, full_matrices=False)
        u = u[:, : min(int((s > SINGULAR_TOLERANCE).sum()), most)]
        return Edit(mean.cpu().numpy(), (whiten @ u).cpu().numpy(), (u.T @ unwhiten).cpu().numpy())
