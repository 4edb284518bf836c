"""Where torch computes."""

import torch

from probeline.errors import ProbelineError


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ProbelineError(
            f"compute.device is {name}, but torch finds {torch.cuda.device_count()} CUDA devices. Write `auto`."
        )
    return device
