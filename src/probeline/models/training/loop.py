"""The training loop that every objective shares."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
import transformers
from torch import Tensor
from tqdm import trange

from probeline.errors import ProbelineError
from probeline.models.config import Recipe
from probeline.models.dropout import PortableDropout

POOL = 16  # this many batches are sorted by length together, which reduces padding
T = TypeVar("T")


def optimise(
    network: Any,
    tokenizer: Any,
    sequences: list[list[T]],
    loss_of: Callable[[list[list[T]]], Tensor],
    settings: Recipe,
    draws: np.random.Generator,
    kept: Sequence[int],
    folder: Path,
) -> list[float]:
    """Save the model after each of the `kept` steps, in a subfolder of that name. Returns each step's loss."""
    steps, batches = settings.steps, _batches(sequences, settings.batch_size, draws)
    if steps and not sequences:
        raise ProbelineError("the tokenizer turns the training text into nothing to learn from. Name another dataset.")
    weights = list(network.float().train().requires_grad_(True).parameters())
    groups = [
        {"params": [weight for weight in weights if weight.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [weight for weight in weights if weight.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, settings.learning_rate, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, round(settings.warmup * steps), steps)
    network.set_attn_implementation("eager")  # fused attention would draw its dropout inside the kernel
    losses = []
    torch.manual_seed(int(draws.integers(2**63)))  # for dropout
    for step in trange(steps + 1, desc="training", unit="step", delay=2, mininterval=5):
        if step in kept:
            network.save_pretrained(folder / str(step))
            tokenizer.save_pretrained(folder / str(step))
        if step == steps:
            break
        with PortableDropout():
            loss = loss_of(next(batches))
        optimiser.zero_grad()
        loss.backward()
        if not (loss + torch.nn.utils.clip_grad_norm_(weights, 1.0)).isfinite():
            raise ProbelineError(f"training diverged at step {step + 1}. Lower `learning_rate`.")
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
    return losses


def _batches(sequences: list[list[T]], size: int, draws: np.random.Generator) -> Iterator[list[list[T]]]:
    """Yield batches for one epoch after another, each epoch in a new order."""
    waiting: list[int] = []
    while True:
        while len(waiting) < POOL * size:
            waiting += draws.permutation(len(sequences)).tolist()
        pool, waiting = sorted((sequences[n] for n in waiting[: POOL * size]), key=len), waiting[POOL * size :]
        yield from (pool[start * size : (start + 1) * size] for start in draws.permutation(POOL))
