"""Rows whose norm is many times the others', such as that of GPT-2's first token in its middle layers.

A model parks attention on them, and they hold next to nothing of their word. In a fit they would decide every mean, so
the edit would move ordinary rows along their direction. Like special tokens, they are neither fitted nor edited.
"""

from typing import NamedTuple

import numpy as np

from probeline.store.stream import Matrix, by_blocks, mapped, mean_of

MASSIVE = 5  # times the median norm


def _norms(x: Matrix) -> np.ndarray:
    return by_blocks(lambda rows: np.linalg.norm(rows, axis=1), x)


class Massive(NamedTuple):
    rows: int = 0
    limit: float = np.inf
    """The norm above which a row is massive."""
    mean: np.ndarray | None = None
    """The mean of the rows that are not massive."""

    @classmethod
    def among(cls, x: Matrix, others: Matrix | None = None) -> "Massive":
        """Find the massive rows of `x`.

        `others` are a sample of all rows that the edit will meet, which may be massive where none of `x` is.
        """
        norms, usual = _norms(x), _norms(x if others is None else others)
        limit = MASSIVE * float(np.median(usual))
        # Where most of `x` is massive, those are the rows that were asked about.
        if max(norms.max(), usual.max()) <= limit or not np.median(norms) < limit:
            return cls()
        return cls(int((norms > limit).sum()), limit, mean_of(x[norms <= limit]))

    def muted(self, x: Matrix) -> Matrix:
        """Return `x` with the mean vector in the place of each massive row, which then counts in no covariance."""
        if (mean := self.mean) is None or not self.rows:
            return x
        return mapped(x, lambda _, rows: np.where(np.linalg.norm(rows, axis=1)[:, None] > self.limit, mean, rows))
