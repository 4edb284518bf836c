"""How alike two layers are: the cosine of their profiles, which hold a number for each pair of rows."""

import numpy as np
from scipy.stats import rankdata


def cka_profile(x: np.ndarray) -> np.ndarray:
    """The U-centred Gram matrix, whose cosine with another is linear CKA from the unbiased estimate of HSIC."""
    centred, n = x - x.mean(axis=0, dtype=np.float64), len(x)
    gram = centred @ centred.T
    np.fill_diagonal(gram, 0)
    sums = gram.sum(axis=0) / (n - 2)
    gram += sums.sum() / (n - 1) - sums - sums[:, None]
    return _unit(gram[np.triu_indices(n, 1)], x)


def rsa_profile(x: np.ndarray) -> np.ndarray:
    """The centred ranks of the cosine distances between centred rows, whose cosine with others is Spearman's rho."""
    centred = x - x.mean(axis=0, dtype=np.float64)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True).clip(min=1e-30)
    ranks = rankdata((centred @ centred.T)[np.triu_indices(len(x), 1)].round(9))
    return _unit(ranks - ranks.mean(), x)


def _unit(profile: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Scale the profile to unit length. The result is NaN for a layer whose rows are all the same."""
    if np.ptp(x, axis=0).max() <= 1e-5 * np.abs(x).max() or not (norm := np.linalg.norm(profile)):
        return np.full(len(profile), np.nan, np.float32)
    return (profile / norm).astype(np.float32)
