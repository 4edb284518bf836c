"""Independent random streams from a study's one seed."""

import hashlib

import numpy as np


def _entropy(seed: int, purpose: tuple[object, ...]) -> int:
    text = "\x1f".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def generator(seed: int, *purpose: object) -> np.random.Generator:
    """A generator that depends on the seed and the purpose alone, not on what else was drawn."""
    return np.random.default_rng(_entropy(seed, purpose))


def uniform(seed: int, *purpose: object) -> float:
    """Return a number in [0, 1), fixed by the seed and the purpose."""
    return (_entropy(seed, purpose) >> 11) / 2**53
