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

FOLDED = "cross-validated"
"""What tables have as the split, where each fold is scored in turn."""


DEFAULT_SHARE = 0.1
"""That of dev and of test, where they are dealt from a file."""


def share_of(
    split: str, files: Collection[str], dev: float = DEFAULT_SHARE, test: float = DEFAULT_SHARE
) -> tuple[str, Share]:
    """The file (one of the keys in `files`) and the share of it that serve as `split`."""
    if "train" not in files:
        first, second = round(1 - dev - test, 9), round(1 - test, 9)
        only = "path" if "path" in files else "test"
        return only, {"train": (0.0, first), "dev": (first, second), "test": (second, 1.0)}[split]
    if "dev" not in files and split != "test":
        first = round(1 - dev, 9)
        return "train", {"train": (0.0, first), "dev": (first, 1.0)}[split]
    return split, WHOLE
