"""INLP (Ravfogel et al. 2020): project out one linear classifier after another."""

from typing import Any, Self

import numpy as np
import torch
from tqdm import tqdm

from probeline.config.methods import Inlp, Linear
from probeline.erasers.edit import Edit
from probeline.erasers.eraser import Eraser
from probeline.probes.labelled import Labelled, codes_in, encode
from probeline.probes.logistic import Features, Task, solve

_DEFAULT, _SOLVER = Inlp(), Linear()


class InlpEraser(Eraser):
    """Each classifier is confined to what is left of the space, so the rows are never rewritten.

    After `fit`, `accuracies_` holds each classifier's dev accuracy in per cent, and `stopped_` says why the
    rounds ended. The classifier that is at the majority baseline is not projected out.
    """

    def __init__(
        self,
        max_rounds: int = _DEFAULT.max_rounds,
        margin: float = _DEFAULT.margin,
        penalty: float = _DEFAULT.penalty,
        keep_mean: bool = _DEFAULT.keep_mean,
    ) -> None:
        self.max_rounds = max_rounds
        self.margin = margin
        self.penalty = penalty
        self.keep_mean = keep_mean

    def fit(self, x: np.ndarray, y: np.ndarray, dev: Labelled | None = None, device: str = "cpu") -> Self:
        """Fit on rows (n, width) and their classes (n,). `dev`, by default these rows, decides when to stop."""
        self.classes_, codes = encode(x, y)
        features = Features(x, torch.device(device))
        labels = torch.tensor(codes, device=device)
        dev_x, dev_y = dev or (x, y)
        dev_rows = torch.tensor(dev_x, dtype=torch.float32, device=device) - features.mean.float()
        dev_labels = torch.tensor(codes_in(self.classes_, dev_y), device=device)
        self.majority_ = 100 * float((dev_labels == labels.bincount().argmax()).double().mean())
        scale = float(features.variance.mean().sqrt()) or 1.0

        remaining = torch.eye(len(features.mean), dtype=torch.float64, device=device)
        removed = remaining[:, :0]
        self.accuracies_: list[float] = []
        self.rounds_, self.stopped_, self.converged_ = 0, "max_rounds", True
        for _ in tqdm(range(self.max_rounds), "INLP", unit="round", delay=2, mininterval=1):
            task = Task(features, features.basis(remaining / scale), labels)
            solve([task], self.penalty, _SOLVER.tolerance, _SOLVER.max_passes)
            self.converged_ &= task.converged
            weights, intercept = task.weights()
            predicted = torch.addmm(intercept.float(), dev_rows, weights.float()).argmax(1)
            self.accuracies_.append(100 * float((predicted == dev_labels).double().mean()))
            if self.accuracies_[-1] <= self.majority_ + self.margin:
                self.stopped_ = "majority"
                break
            # One rotation of what remains splits it in two, so all columns stay orthonormal in float64.
            u, s, _ = torch.linalg.svd(remaining.T @ weights)
            rank = int((s > 1e-8 * s[0]).sum())
            rotated = remaining @ u
            removed, remaining = torch.cat([removed, rotated[:, :rank]], 1), rotated[:, rank:]
            self.rounds_ += 1
            if not remaining.shape[1]:
                self.stopped_ = "no_space_left"
                break
        centre = features.mean if self.keep_mean else torch.zeros_like(features.mean)
        self.edit_ = Edit.projection(removed.cpu().numpy(), centre.cpu().numpy())
        return self

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "rounds": self.rounds_,
            "directions": self.rounds_ * len(self.classes_),  # as the amnesic probing paper counts them
            "stopped": self.stopped_,
            "converged": self.converged_,
            "dev_accuracies": self.accuracies_,
            "dev_majority": self.majority_,
        }
