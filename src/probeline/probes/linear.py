"""The linear probe."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from scipy.special import log_softmax
from sklearn.base import clone
from torch.nn.functional import cross_entropy

from probeline.config.probes import Linear
from probeline.errors import ProbelineError
from probeline.probes.estimator import Classifier, as_fitted
from probeline.probes.features import Centred, Features
from probeline.probes.holdout import hold_out
from probeline.probes.labelled import UNSEEN, Labelled, as_labels, as_matrix, checked, codes_in, encode
from probeline.probes.logistic import Task, solve
from probeline.store.stream import Matrix, by_blocks

_DEFAULT = Linear()
# The search ends when the dev loss is this many times its best. A smaller rise can be a bump on a plateau,
# before weaker penalties let in a signal that lies in directions of low variance.
CLEARLY_WORSE = 1.05


class _DevLoss:
    """Follows a task's log-loss on the dev rows along the penalties."""

    def __init__(self, task: Task, classes: np.ndarray, dev: Labelled) -> None:
        codes = codes_in(classes, dev[1])
        if not (seen := codes != UNSEEN).any():
            raise ProbelineError("no dev label occurs in training. Use splits with the same label set.")
        self._task, self._rows = task, Centred(dev[0] if seen.all() else dev[0][seen], task.features.mean)
        self._labels = torch.tensor(codes[seen], device=task.labels.device)
        self._best = self._last = np.inf

    def _now(self) -> float:
        weights, intercept = self._task.weights()
        weights, intercept = weights.float(), intercept.float()
        losses = (
            cross_entropy(torch.addmm(intercept, rows, weights), self._labels[place], reduction="sum").double()
            for place, rows in self._rows
        )
        return float(sum(losses)) / len(self._labels)

    def overfitting(self) -> bool:
        """Clearly worse than the best, and getting worse: this penalty, the dearest to finish, will not be chosen."""
        before, self._last = self._last, self._now()
        return CLEARLY_WORSE * self._best < before < self._last

    def against_best(self) -> float:
        """Close a penalty: its loss over the best earlier one."""
        now, best = max(self._now(), 1e-12), self._best
        self._best, self._last = min(now, best), np.inf
        return now / best


class LinearProbe(Classifier):
    """StandardScaler and then LogisticRegression(C = 1 / (penalty × rows)), with the penalty chosen on dev.

    After `fit`, the logits are `(x - mean_) @ coef_.T + intercept_`, for the classes in `classes_`.
    """

    streams = True

    def __init__(
        self,
        penalties: Sequence[float] = tuple(_DEFAULT.penalties),
        tolerance: float = _DEFAULT.tolerance,
        max_passes: int = _DEFAULT.max_passes,
    ) -> None:
        self.penalties = penalties
        self.tolerance = tolerance
        self.max_passes = max_passes

    def fit(
        self,
        x: Matrix,
        y: np.ndarray,
        dev: Labelled | None = None,
        control: np.ndarray | None = None,
        device: str = "cpu",
        groups: Any = None,
    ) -> Self:
        """Fit on rows (n, width) and labels (n,). Without `dev`, some of the rows' `groups` choose the penalty first.

        With `control` labels, `control_` is a probe for them with the same penalty, from the same passes.
        """
        x, y, dev = checked(x, y, dev, self.streams)
        probes, targets = [self], [encode(x, y)]
        if control is not None:
            self.control_ = clone(self)
            probes.append(self.control_)
            targets.append(encode(x, as_labels(control, len(x), "control labels")))
        penalties = self.penalties
        if dev is None and len(penalties) > 1:
            train, held = hold_out(x, y, groups)
            penalties = [clone(self).fit(*train, held, device=device).penalty_]
        features = Features(x, device)
        basis = features.basis(torch.diag(features.scale))
        tasks = [Task(features, basis, torch.tensor(codes, device=device)) for _, codes in targets]
        watch = _DevLoss(tasks[0], targets[0][0], dev) if dev and len(self.penalties) > 1 else None
        for penalty in sorted(penalties, reverse=True):
            solve(tasks, penalty, self.tolerance, self.max_passes, watch.overfitting if watch else None)
            ratio = watch.against_best() if watch else 0
            if ratio > CLEARLY_WORSE:
                break
            if ratio < 1:
                for probe, task, (classes, _) in zip(probes, tasks, targets, strict=True):
                    probe._keep(task, classes, penalty)
        return self

    def _keep(self, task: Task, classes: np.ndarray, penalty: float) -> None:
        weights, intercept = task.weights()
        self.mean_, self.coef_, self.intercept_ = (
            part.float().cpu().numpy() for part in (task.features.mean, weights.T, intercept)
        )
        scaled = weights * task.features.variance.sqrt()[:, None]
        self.nuclear_norm_ = float(torch.linalg.svdvals(scaled).sum())
        self.classes_, self.penalty_, self.converged_ = classes, penalty, task.converged
        self.n_features_in_ = len(self.mean_)

    def decision_function(self, x: Matrix) -> np.ndarray:
        x = as_fitted(self, as_matrix(x))
        return by_blocks(lambda rows: (rows - self.mean_) @ self.coef_.T + self.intercept_, x)

    def predict_log_proba(self, x: Matrix) -> np.ndarray:
        return log_softmax(self.decision_function(x), axis=1)

    def predict_proba(self, x: Matrix) -> np.ndarray:
        return np.exp(self.predict_log_proba(x))

    def predict(self, x: Matrix) -> np.ndarray:
        logits = self.decision_function(x)
        return self.classes_[logits.argmax(axis=1)]

    def weights(self) -> dict[str, np.ndarray]:
        """The arrays to store."""
        return {
            "mean": self.mean_,
            "coef": self.coef_,
            "intercept": self.intercept_,
            "classes": self.classes_,
        }

    def summary(self) -> dict[str, Any]:
        """What there is to report about the fit, as JSON data."""
        weakest = len(self.penalties) > 1 and self.penalty_ == min(self.penalties)
        fit = {"penalty": self.penalty_, "converged": self.converged_, "weakest_penalty": weakest}
        return fit | {"complexity": {"nuclear_norm": [self.nuclear_norm_, None]}}
