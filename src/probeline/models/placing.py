"""Where a model's weights go: onto the job's device, or if they do not fit there, over all devices and the disk."""

from typing import Any

import psutil
import torch

SHARE = 0.8  # of a device's free memory; a pass needs the rest


def _room(device: torch.device, weights_mb: float | None) -> int:
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available
    return int(min(1e6 * weights_mb, free) if weights_mb else SHARE * free)


def spreading(network: Any, device: torch.device, weights_mb: float | None) -> dict[str | int, int] | None:
    """The bytes that each device may hold, as accelerate's `max_memory`. It is None if `device` has room for all."""
    if sum(weights.nbytes for weights in network.parameters()) <= _room(device, weights_mb):
        return None
    gpus = range(torch.cuda.device_count() if device.type == "cuda" else 0)
    rooms: dict[str | int, int] = {number: _room(torch.device("cuda", number), weights_mb) for number in gpus}
    return rooms | {"cpu": _room(torch.device("cpu"), weights_mb)}
