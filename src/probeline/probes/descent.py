"""Train a small network with Adam until its loss on dev stops falling."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn

from probeline.errors import ProbelineError
from probeline.models.dropout import PortableDropout
from probeline.seeds import generator

PATIENCE = 4
LEAST_GAIN = 1e-3  # as a share of the loss
LEAST_STEPS = 20  # between two evaluations on dev; a shorter epoch is repeated


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed only the CPU's generator. Create a network on the CPU and then move it, so all devices start alike."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(generator(seed, "network").integers(2**63)))
        yield


def descend(
    network: nn.Module,
    loss: Callable[[Tensor], Tensor],
    items: int,
    batch_size: int,
    dev_loss: Callable[[], Tensor],
    rates: Iterable[tuple[Iterable[nn.Parameter], float]],
    max_epochs: int,
) -> bool:
    """Train `network` and keep its best weights on dev, which may be the initial ones. Return whether it converged.

    `loss` takes the numbers of a batch's items. `rates` gives each group of weights its learning rate.
    """
    optimiser = torch.optim.Adam([{"params": list(weights), "lr": rate} for weights, rate in rates], fused=True)

    def look() -> float:
        with torch.no_grad():
            network.eval()
            if not np.isfinite(value := float(dev_loss())):
                raise ProbelineError("the probe's training diverged. Lower its `learning_rate`.")
        return value

    best, state, waited = look(), deepcopy(network.state_dict()), 0
    for _ in range(max_epochs):
        network.train()
        for _ in range(-(-LEAST_STEPS // -(-items // batch_size))):
            for batch in torch.randperm(items).tensor_split(-(-items // batch_size)):
                optimiser.zero_grad()
                with PortableDropout():
                    batch_loss = loss(batch)
                batch_loss.backward()
                optimiser.step()
        waited = 0 if (now := look()) < best * (1 - LEAST_GAIN) else waited + 1
        if now < best:
            best, state = now, deepcopy(network.state_dict())
        if waited == PATIENCE:
            break
        for group in optimiser.param_groups if waited else []:
            group["lr"] /= 2
    network.load_state_dict(state)
    network.eval()
    return waited == PATIENCE
