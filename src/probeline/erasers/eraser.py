"""What all erasers share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from probeline.erasers.edit import Edit


class Eraser(TransformerMixin, BaseEstimator):
    """`fit(x, y, dev=None, device="cpu")` sets `edit_`; `transform(x)` applies it to (rows, width)."""

    edit_: Edit

    def transform(self, x: np.ndarray) -> np.ndarray:
        x = np.asarray(x)
        return self.edit_.apply(x.astype(np.result_type(x, np.float32), copy=False))

    def summary(self) -> dict[str, Any]:
        """What there is to report about the fit, as JSON data."""
        return {"rank": self.edit_.rank}
