"""INLP (Ravfogel et al. 2020): project out one linear classifier after another."""

from typing import Any, Self

import numpy as np
import torch
from tqdm import tqdm

from probeline.erasers.edit import Edit
from probeline.erasers.eraser import Eraser
from probeline.erasers.inlp_settings import Inlp
from probeline.erasers.predictors import CLASSIFIERS, LeastSquares
from probeline.probes.labelled import Labelled, is_continuous
from probeline.seeds import generator
from probeline.store.stream import Matrix, mean_of

_DEFAULT = Inlp()


def _balanced(rows: Labelled, draws: np.random.Generator) -> Labelled:
    """Draw from each class as many rows as the rarest class has."""
    classes, counts = np.unique(rows[1], return_counts=True)
    kept = np.sort(
        np.concatenate([draws.permutation(np.flatnonzero(rows[1] == label))[: min(counts)] for label in classes])
    )
    return rows[0][kept], rows[1][kept]


class InlpEraser(Eraser):
    """Iterative nullspace projection (INLP, Ravfogel et al. 2020).

    Each round fits a linear predictor of the concept and projects out its weights. The rounds end when a predictor is
    within `margin` of the majority baseline on dev. That last predictor is not projected out.

    Parameters
    ----------
    max_rounds : int, default 100
        The most predictors to project out.
    margin : float, default 1.0
        The distance from the majority baseline, in percentage points, at which the rounds end.
    penalty : float, default 0.0001
        The L2 penalty of the predictors, on features scaled to a mean variance of 1. For "sgd" they are not scaled.
    keep_mean : bool, default False
        Whether to project around the mean row, which then stays as it is. By default the projection is around the
        origin.
    classifier : {"logistic", "sgd"}, default "logistic"
        The predictor is a converged multinomial classifier, or scikit-learn's `SGDClassifier` as in the amnesic probing
        paper. A continuous concept always gets ridge regression.
    rounds : int or None, default None
        If it is given, this many rounds are run whatever the accuracy, and no rows are held out.
    balanced : bool, default False
        Whether to cut every class down to the size of the rarest, in training and on dev.

    Attributes
    ----------
    edit_ : Edit
        The fitted edit. `edit_.rank` is the number of directions that it removes.
    accuracies_ : list of float
        The dev accuracy of each predictor in per cent, or its R² for a continuous concept. With `rounds` and no `dev`,
        it is measured on the training rows.
    majority_ : float
        The majority baseline in per cent. It is 0 for a continuous concept.
    rounds_ : int
        The number of predictors that were projected out.
    ranks_ : list of int
        The number of directions removed so far, after each of those rounds.
    per_round_ : int
        The number of weight vectors in a predictor: one for each class, but one in all for two classes or a quantity.
    stopped_ : {"majority", "max_rounds", "rounds", "no_space_left"}
        The reason that the rounds ended.
    converged_ : bool
        Whether all the predictors converged.
    n_features_in_ : int
        The width of the training rows.

    Examples
    --------
    >>> import numpy as np
    >>> from probeline.api import InlpEraser
    >>> x = np.random.default_rng(0).normal(size=(400, 5))
    >>> y = np.arange(400) % 2
    >>> x[:, 3] += 6 * y  # unit 3 holds the class
    >>> eraser = InlpEraser(margin=10).fit(x[:300], y[:300], dev=(x[300:], y[300:]))
    >>> eraser.accuracies_[0] > 95, eraser.accuracies_[-1] <= 60, eraser.stopped_
    (True, True, 'majority')
    >>> eraser.transform(x).shape
    (400, 5)
    """

    streams = Inlp.streams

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
        predictor = (LeastSquares if continuous else CLASSIFIERS[self.classifier])(
            train, dev, self.penalty, device, seed
        )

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
        """After `fit`, make an eraser that runs as many rounds when it is fitted on control labels.

        Returns
        -------
        InlpEraser
            An unfitted eraser with `rounds` set to `rounds_`.
        """
        return super().twin().set_params(rounds=self.rounds_)

    def summary(self) -> dict[str, Any]:
        """Return the facts about the fit that a study reports, as JSON data.

        Returns
        -------
        dict
            It holds "rank", "rounds", "ranks", "stopped", "converged", "dev_accuracies" and "dev_majority". Its
            "directions" are `rounds_ * per_round_`, which is how the amnesic probing paper counts them.
        """
        return super().summary() | {
            "rounds": self.rounds_,
            "ranks": self.ranks_,
            "directions": self.rounds_ * self.per_round_,
            "stopped": self.stopped_,
            "converged": self.converged_,
            "dev_accuracies": self.accuracies_,
            "dev_majority": self.majority_,
        }
