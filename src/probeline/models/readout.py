"""Predictions of words or classes from `head` rows, as they are and under edits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

ROWS, BLOCK = 1024, 2048  # the logits held at once on a CPU; all of them would not fit in memory


Removal = tuple[np.ndarray, np.ndarray | None]
"""`(coordinates, directions)` for x − coordinates @ directions; without directions, x − coordinates."""


class Scores(NamedTuple):
    """For each row: the likeliest token, the target's loss, and KL(original ‖ edited), in nats."""

    predicted: np.ndarray
    loss: np.ndarray
    kl: np.ndarray


class _Softmax:
    """The log of the normaliser, and the argmax, of logits that arrive in blocks of the vocabulary."""

    def __init__(self, rows: int, device: torch.device) -> None:
        self.top = torch.full((rows,), -torch.inf, device=device)
        self.total = torch.zeros(rows, device=device)
        self.predicted = torch.zeros(rows, dtype=torch.long, device=device)

    def add(self, logits: Tensor, rows: slice, first_token: int) -> tuple[Tensor, Tensor]:
        """Overwrite `logits` with exp(logits − top). Returns them, and the factor for earlier sums."""
        top = torch.maximum(logits.amax(1), self.top[rows])
        improved = (top > self.top[rows]).nonzero()[:, 0]  # argmax is slow, and few rows need it
        self.predicted[rows][improved] = first_token + logits[improved].argmax(1)
        rescale = (self.top[rows] - top).exp()
        weights = logits.sub_(top[:, None]).clamp_(min=-40).exp_()  # the floor avoids slow denormal numbers
        self.total[rows] = self.total[rows] * rescale + weights.sum(1)
        self.top[rows] = top
        return weights, rescale

    @property
    def log_normaliser(self) -> Tensor:
        return self.top.double() + self.total.double().log()


@torch.inference_mode()
def score_edits(output: nn.Linear, x: np.ndarray, targets: np.ndarray, edits: Sequence[Removal]) -> list[Scores]:
    """Scores for the rows `x`, then for each edit.

    An edit's logits are the original ones minus a product of the edit's rank. And with E the output matrix,
    KL = (x − x′) · Eᵀp + log Z′ − log Z, so it needs one sum over the vocabulary for all edits together.
    """
    device = output.weight.device

    def tensor(array: np.ndarray) -> Tensor:
        return torch.as_tensor(np.ascontiguousarray(array), dtype=torch.float32, device=device)

    states, target = tensor(x), torch.as_tensor(targets, dtype=torch.long, device=device)
    changes = [(tensor(coordinates), None if way is None else tensor(way)) for coordinates, way in edits]
    matrix = output.weight.float()
    bias = matrix.new_zeros(len(matrix)) if output.bias is None else output.bias.float()
    # Softmax ignores a shift that all tokens share; without it, float32 logits keep more digits.
    matrix = matrix - matrix.mean(0)
    original, *edited = (_Softmax(len(x), device) for _ in range(len(edits) + 1))
    expected = torch.zeros_like(states)
    step = ROWS if device.type == "cpu" else 32 * ROWS

    for first in tqdm(range(0, len(matrix), BLOCK), "word prediction", unit="block", delay=2, mininterval=1):
        block = matrix[first : first + BLOCK]
        effects = [block.T if directions is None else directions @ block.T for _, directions in changes]
        for start in range(0, len(x), step):
            rows = slice(start, start + step)
            logits = torch.addmm(bias[first : first + BLOCK], states[rows], block.T)
            scratch = torch.empty_like(logits)
            for softmax, (coordinates, _), effect in zip(edited, changes, effects, strict=True):
                softmax.add(torch.addmm(logits, coordinates[rows], effect, alpha=-1, out=scratch), rows, first)
            weights, rescale = original.add(logits, rows, first)
            expected[rows].mul_(rescale[:, None]).addmm_(weights, block)
    expected /= original.total[:, None]

    target_rows = matrix[target]
    target_logit = (states * target_rows).sum(1) + bias[target]
    results = [(original.predicted, original.log_normaliser - target_logit, torch.zeros(len(x)).double())]
    for softmax, (coordinates, directions) in zip(edited, changes, strict=True):
        removed = coordinates if directions is None else coordinates @ directions
        loss = softmax.log_normaliser - target_logit + (removed * target_rows).sum(1)
        kl = (removed * expected).sum(1) + softmax.log_normaliser - original.log_normaliser
        results.append((softmax.predicted, loss, kl))
    return [Scores(*(part.cpu().numpy() for part in result)) for result in results]
