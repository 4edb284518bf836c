"""Probes that are small networks: low-rank, MLP, and a mix of layers."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from probeline.config.probes import LowRank, Mlp
from probeline.errors import ProbelineError
from probeline.probes.descent import descend, seeded
from probeline.probes.estimator import Probe, as_fitted
from probeline.probes.holdout import hold_out
from probeline.probes.labelled import UNSEEN, Labelled, as_array, checked, codes_in, encode, is_continuous

BATCH = 256
MIX_RATE = 30  # times the learning rate: a weight has to travel several units, in few steps
_MLP = Mlp()


class _NetworkProbe(Probe):
    """`network_` maps `(x - mean_) / scale_` to logits, or for float labels to `(y - centre_) / spread_`."""

    learning_rate: float
    max_epochs: int
    _ndim = 2  # of the array of rows

    def _body(self, shape: tuple[int, ...]) -> tuple[list[nn.Module], int]:
        """All but the output layer, and their width."""
        raise NotImplementedError

    def _scale(self, variance: np.ndarray) -> np.ndarray:
        return np.sqrt(variance)

    def _rates(self) -> list[tuple[Iterable[nn.Parameter], float]]:
        return [(self.network_.parameters(), self.learning_rate)]

    @torch.inference_mode(False)  # which also turns gradients on, where a notebook has them off
    def fit(
        self,
        x: np.ndarray,
        y: np.ndarray,
        dev: Labelled | None = None,
        seed: int = 0,
        device: str = "cpu",
        groups: Any = None,
    ) -> Self:
        """Without `dev`, some of the rows' `groups` are held out of training, and decide when it stops."""
        x, y, dev = checked(x, y, dev)
        classes = encode(x[:, -1] if x.ndim == 3 else x, y)[0]
        counts = np.bincount(codes_in(classes, y))
        if dev is None:
            (x, y), dev = hold_out(x, y, groups)
        self.classes_, self._device = None if is_continuous(y) else classes, device
        self.centre_, self.spread_ = (float(y.mean()), float(y.std()) or 1.0) if is_continuous(y) else (0.0, 1.0)
        self.mean_ = x.mean(axis=0, dtype=np.float64).astype(np.float32)
        squares = (np.square(x[start : start + 1024] - self.mean_).sum(axis=0) for start in range(0, len(x), 1024))
        scale = self._scale(sum(squares, np.zeros(x.shape[1:])) / len(x))
        self.scale_ = np.where(scale > 1e-6 * np.abs(self.mean_), scale, np.inf).astype(np.float32)
        train, held = self._tensors(x, y), self._tensors(*dev)
        with seeded(seed):
            body, width = self._body(x.shape[1:])
            output = nn.Linear(width, 1 if self.classes_ is None else len(classes))
            # It starts as the class prior, or the mean, and stays so if nothing does better on dev.
            prior = np.zeros(1) if self.classes_ is None else np.log(counts / counts.sum())
            output.load_state_dict({"weight": torch.zeros_like(output.weight), "bias": torch.tensor(prior)})
            self.network_ = nn.Sequential(*body, output).to(device)
            self.converged_ = descend(
                self.network_,
                lambda batch: self._loss(train[0][batch], train[1][batch]),
                len(y),
                BATCH,
                lambda: self._loss(*held),
                self._rates(),
                self.max_epochs,
            )
        self.n_features_in_ = x.shape[-1]
        return self

    def _standardised(self, x: np.ndarray) -> Tensor:
        rows = np.subtract(x, self.mean_, dtype=np.float32)
        rows /= self.scale_
        return torch.from_numpy(rows).to(self._device)

    def _tensors(self, x: np.ndarray, y: np.ndarray) -> tuple[Tensor, Tensor]:
        if self.classes_ is None:
            return self._standardised(x), torch.tensor((y - self.centre_) / self.spread_).float().to(self._device)
        if ((codes := codes_in(self.classes_, y)) == UNSEEN).all():
            raise ProbelineError("no dev label occurs in training. Use splits with the same label set.")
        return self._standardised(x), torch.tensor(codes, device=self._device)

    def _loss(self, x: Tensor, y: Tensor) -> Tensor:
        if self.classes_ is None:
            return nn.functional.mse_loss(self.network_(x)[:, 0], y)
        return nn.functional.cross_entropy(self.network_(x), y, ignore_index=UNSEEN)

    @torch.no_grad()
    def _outputs(self, x: np.ndarray) -> Tensor:
        x = as_fitted(self, as_array(x), self._ndim)
        return self.network_(self._standardised(x)).double().cpu()

    def predict(self, x: np.ndarray) -> np.ndarray:
        outputs = self._outputs(x).numpy()
        if self.classes_ is None:
            return outputs[:, 0] * self.spread_ + self.centre_
        return self.classes_[outputs.argmax(axis=1)]

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return self._outputs(x).softmax(1).numpy()

    def weights(self) -> dict[str, np.ndarray]:
        arrays = {name: value.cpu().numpy() for name, value in self.network_.state_dict().items()}
        arrays |= {"mean": self.mean_, "scale": self.scale_}
        if self.classes_ is None:
            return arrays | {"centre": np.array([self.centre_]), "spread": np.array([self.spread_])}
        return arrays | {"classes": self.classes_}

    def summary(self) -> dict[str, Any]:
        return {"converged": self.converged_}


class MlpProbe(_NetworkProbe):
    def __init__(
        self,
        hidden: int | Sequence[int] = _MLP.hidden,
        dropout: float = _MLP.dropout,
        learning_rate: float = _MLP.learning_rate,
        max_epochs: int = _MLP.max_epochs,
    ) -> None:
        self.hidden, self.dropout, self.learning_rate, self.max_epochs = hidden, dropout, learning_rate, max_epochs

    def _body(self, shape: tuple[int, ...]) -> tuple[list[nn.Module], int]:
        widths = [shape[0], *([self.hidden] if isinstance(self.hidden, int) else self.hidden)]
        parts = [(nn.Linear(*pair), nn.ReLU(), nn.Dropout(self.dropout)) for pair in pairwise(widths)]
        return [module for part in parts for module in part], widths[-1]


class LowRankProbe(_NetworkProbe):
    def __init__(
        self, rank: int = LowRank().rank, learning_rate: float = _MLP.learning_rate, max_epochs: int = _MLP.max_epochs
    ) -> None:
        self.rank, self.learning_rate, self.max_epochs = rank, learning_rate, max_epochs

    def _body(self, shape: tuple[int, ...]) -> tuple[list[nn.Module], int]:
        return [nn.Linear(shape[0], self.rank, bias=False)], self.rank

    def _rates(self) -> list[tuple[Iterable[nn.Parameter], float]]:
        # Adam moves a layer's outputs in proportion to its inputs' number, and the second layer has few.
        narrow, output = self.network_
        return [(narrow.parameters(), self.learning_rate), (output.parameters(), 10 * self.learning_rate)]

    def summary(self) -> dict[str, Any]:
        assert self.classes_ is not None
        most = min(len(self.classes_) - 1, len(self.mean_))  # no softmax needs more
        return super().summary() | {"complexity": {"rank": [min(self.rank, most), most]}}


class _Mix(nn.Module):
    def __init__(self, layers: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(layers))

    def forward(self, x: Tensor) -> Tensor:
        return (self.logits.softmax(0).expand(len(x), 1, -1) @ x)[:, 0]


class LayerMixProbe(_NetworkProbe):
    """On rows of (n, layers, width). Each layer has one scale, so that the weights of layers can be compared."""

    _ndim = 3

    def __init__(self, learning_rate: float = _MLP.learning_rate, max_epochs: int = _MLP.max_epochs) -> None:
        self.learning_rate, self.max_epochs = learning_rate, max_epochs

    def _scale(self, variance: np.ndarray) -> np.ndarray:
        return np.sqrt(variance.mean(axis=1, keepdims=True))

    def _body(self, shape: tuple[int, ...]) -> tuple[list[nn.Module], int]:
        return [_Mix(shape[0])], shape[1]

    def _rates(self) -> list[tuple[Iterable[nn.Parameter], float]]:
        mix, output = self.network_
        return [(mix.parameters(), MIX_RATE * self.learning_rate), (output.parameters(), self.learning_rate)]

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"mix": self.network_.get_parameter("0.logits").softmax(0).tolist()}
