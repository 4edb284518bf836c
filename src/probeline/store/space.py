"""Free space on the disk."""

import shutil
from pathlib import Path

from probeline.errors import ProbelineError


def shown_size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def free_bytes(kept_free_gb: float) -> float:
    """Return the free space in the folder of the dumps, which may be a link to another disk."""
    dumps = Path("results/cache/activations").absolute()
    return max(
        shutil.disk_usage(next(folder for folder in (dumps, *dumps.parents) if folder.exists())).free
        - 1e9 * kept_free_gb,
        0,
    )


def require_space(needed: float, kept_free_gb: float, subject: str) -> None:
    if needed > (free := free_bytes(kept_free_gb)):
        raise ProbelineError(
            f"{subject} {shown_size(needed)}, and the disk has {shown_size(free)} free beyond `compute.keep_free_gb`. "
            "Free some, or lower the dataset's `max_tokens`, or study fewer `layers`, "
            "or give the model `dump_dtype: float16`."
        )
