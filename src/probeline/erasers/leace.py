"""LEACE (Belrose et al. 2023): the smallest affine edit that defeats every linear probe."""

from functools import partial

import numpy as np
import torch

from probeline.erasers.edit import Edit
from probeline.erasers.eraser import ClosedForm, cross_covariances
from probeline.probes.features import add_products, symmetric
from probeline.probes.labelled import Labelled
from probeline.store.stream import Matrix, mean_of

SINGULAR_TOLERANCE = 1e-7  # on W Σxz, whose entries are at most 1; a class of one row gives far more
FEW_ROWS = 5  # for each dimension


class LeaceEraser(ClosedForm):
    """x − W⁺ P W (x − μ), where W whitens x and P projects onto the columns of W Σxz."""

    def __init__(self, shrinkage: bool | None = None) -> None:
        self.shrinkage = shrinkage

    def _fit(self, x: Matrix, y: np.ndarray, dev: Labelled, device: str, seed: int) -> Edit:
        products = torch.zeros(x.shape[1], x.shape[1], dtype=torch.float64, device=device)
        self.mean_ = mean_of(x)
        (moments,) = cross_covariances(x, [y], self.mean_, device, partial(add_products, products))
        mean, sigma_xx = torch.tensor(self.mean_, device=device), symmetric(products) / len(x)

        variances, vectors = torch.linalg.eigh(sigma_xx)
        # A layer norm leaves a direction that holds only rounding error, which whitening would blow up.
        rounding = (16 * torch.finfo(torch.float32).eps) ** 2 * (sigma_xx.diag() + mean**2) @ vectors**2
        real = variances > rounding.clamp(min=variances[-1] * len(mean) * torch.finfo(torch.float64).eps)
        self.axes_, kept = vectors[:, real].cpu().numpy(), variances[real].cpu().numpy()
        # Few rows make the small variances too small. The edit would read other rows as far larger than they are.
        shrinks = len(x) < FEW_ROWS * len(mean) if self.shrinkage is None else self.shrinkage
        ridge = len(mean) / len(x) * np.median(kept) if shrinks and len(kept) else 0
        self.deviations_ = np.sqrt(kept + ridge)
        return self._solve(*moments)

    def _solve(self, sigma_xz: np.ndarray, most: int) -> Edit:
        deviations = self.deviations_[:, None]
        u, s, _ = np.linalg.svd(self.axes_.T @ sigma_xz / deviations, full_matrices=False)
        u = u[:, : min(int((s > SINGULAR_TOLERANCE).sum()), most)]
        return Edit(self.mean_, self.axes_ @ (u / deviations), (self.axes_ @ (u * deviations)).T)
