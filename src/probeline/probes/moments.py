"""The covariances that least squares needs, without holding the rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from probeline.probes.features import Features
from probeline.store.stream import Matrix


class Moments(NamedTuple):
    """The moments of standardised features `(x - mean) * scale` and centred targets. A constant feature has scale 0."""

    mean: Tensor
    scale: Tensor
    xx: Tensor
    xy: Tensor

    @classmethod
    def of(cls, x: Matrix, targets: Callable[[slice], np.ndarray], device: str) -> "Moments":
        """`targets` returns the centred targets of a slice of rows, as (rows, outputs)."""
        features = Features(x, device, exact=True)
        scale, xy = features.scale, features.mean.new_zeros(x.shape[1], targets(slice(1)).shape[1])
        for place, rows in features.rows:
            xy += rows.T @ torch.tensor(targets(place), dtype=torch.float32, device=device)
        return cls(features.mean, scale, features.covariance * torch.outer(scale, scale), xy * scale[:, None] / len(x))
