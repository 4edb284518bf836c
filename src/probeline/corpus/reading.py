"""How a dataset's files become a split."""

from dataclasses import dataclass, field

from probeline.corpus.shares import WHOLE, Share
from probeline.settings.method import Arguments


@dataclass(frozen=True)
class Reading:
    reader: str
    """`module:function`"""
    options: Arguments = field(default_factory=dict)
    split: str = "train"
    share: Share = WHOLE
    seed: int | None = None
    split_column: str | None = None
    split_by: str | None = None
    shuffle: bool = False
    encoding: str | None = None
    binary: bool = False
    """Whether the reader takes bytes."""
    label_files: list[str] = field(default_factory=list)
    """The properties whose files follow those of the text, as many for each."""
