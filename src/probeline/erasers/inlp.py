"""INLP (Ravfogel et al. 2020): project out one linear classifier after another."""

from typing import Any, Self

import numpy as np
import torch
from tqdm import tqdm

from probeline.config.methods import Inlp
from probeline.erasers.edit import Edit
from probeline.erasers.eraser import Eraser
from probeline.erasers.predictors import CLASSIFIERS, Ridge
from probeline.probes.labelled import Labelled, is_continuous
from probeline.seeds import generator
from probeline.store.stream import Matrix, mean_of

_DEFAULT = Inlp()


def _balanced(rows: Labelled, draws: np.random.Generator) -> Labelled:
    """As many rows of each class as the rarest has."""
    classes, counts = np.unique(rows[1], return_counts=True)
    kept = np.sort(
        np.concatenate([draws.permutation(np.flatnonzero(rows[1] == label))[: min(counts)] for label in classes])
    )
    return rows[0][kept], rows[1][kept]


class InlpEraser(Eraser):
    """After `fit`, `accuracies_` holds each predictor's dev score in per cent, `ranks_` the rank after each round,
    and `stopped_` why the rounds ended. The predictor that is at the majority baseline is not projected out.
    """

    streams = True

    def __init__(
        self,
        max_rounds: int = _DEFAULT.max_rounds,
        margin: float = _DEFAULT.margin,
        penalty: float = _DEFAULT.penalty,
        keep_mean: bool = _DEFAULT.keep_mean,
        classifier: str = _DEFAULT.classifier,
        rounds: int | None = _DEFAULT.rounds,
        balanced: bool = _DEFAULT.balanced,
    ) -> None:
        self.max_rounds = max_rounds
        self.margin = margin
        self.penalty = penalty
        self.keep_mean = keep_mean
        self.classifier = classifier
        self.rounds = rounds
        self.balanced = balanced

    @property
    def needs_dev(self) -> bool:
        return self.rounds is None

    def _fit(self, x: Matrix, y: np.ndarray, dev: Labelled, device: str, seed: int) -> Edit:
        train, continuous = (x, y), is_continuous(y)
        if self.balanced and not continuous:
            train, dev = (_balanced(rows, generator(seed, "balanced")) for rows in (train, dev))
        classes, counts = np.unique(train[1], return_counts=True)
        self.majority_ = 0.0 if continuous else 100 * float(np.mean(dev[1] == classes[counts.argmax()]))
        self.per_round_ = 1 if continuous or len(classes) == 2 else len(classes)
        predictor = (Ridge if continuous else CLASSIFIERS[self.classifier])(train, dev, self.penalty, device, seed)

        remaining = torch.eye(x.shape[1], dtype=torch.float64, device=device)
        removed = remaining[:, :0]
        self.accuracies_: list[float] = []
        self.ranks_: list[int] = []
        self.stopped_, self.converged_ = "max_rounds" if self.rounds is None else "rounds", True
        limit = self.max_rounds if self.rounds is None else self.rounds
        for _ in tqdm(range(limit), "INLP", unit="round", delay=2, mininterval=1):
            weights, score, converged = predictor.fit(remaining)
            self.converged_ &= converged
            self.accuracies_.append(score)
            if self.rounds is None and score <= self.majority_ + self.margin:
                self.stopped_ = "majority"
                break
            # One rotation of what remains splits it in two, so all columns stay orthonormal in float64.
            u, s, _ = torch.linalg.svd(remaining.T @ weights)
            rank = int((s > 1e-8 * s[0]).sum())
            rotated = remaining @ u
            removed, remaining = torch.cat([removed, rotated[:, :rank]], 1), rotated[:, rank:]
            self.ranks_.append(removed.shape[1])
            if not remaining.shape[1]:
                self.stopped_ = "no_space_left"
                break
        self.rounds_ = len(self.ranks_)
        return Edit.projection(removed.cpu().numpy(), mean_of(x) * self.keep_mean)

    def twin(self) -> Self:
        return super().twin().set_params(rounds=self.rounds_)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "rounds": self.rounds_,
            "ranks": self.ranks_,
            "directions": self.rounds_ * self.per_round_,  # as the amnesic probing paper counts them
            "stopped": self.stopped_,
            "converged": self.converged_,
            "dev_accuracies": self.accuracies_,
            "dev_majority": self.majority_,
        }
