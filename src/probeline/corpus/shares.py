"""Which part of which file makes each split, when a corpus does not come with all three."""

from collections.abc import Collection
from typing import Literal, get_args

Split = Literal["train", "dev", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)
SPLIT_NAMES: dict[str, str] = {
    **dict.fromkeys(("train", "training", "tr"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation", "va"), "dev"),
    **dict.fromkeys(("test", "testing", "te"), "test"),
}

Share = tuple[float, float]
"""A range of a file's sentences in seeded order, from 0 to 1."""

WHOLE: Share = (0.0, 1.0)


def share_of(split: str, files: Collection[str]) -> tuple[str, Share]:
    """The file (one of the keys in `files`) and the share of it that serve as `split`."""
    if "train" not in files:
        only = "path" if "path" in files else "test"
        return only, {"train": (0.0, 0.8), "dev": (0.8, 0.9), "test": (0.9, 1.0)}[split]
    if "dev" not in files and split != "test":
        return "train", {"train": (0.0, 0.9), "dev": (0.9, 1.0)}[split]
    return split, WHOLE
