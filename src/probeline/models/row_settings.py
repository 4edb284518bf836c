"""The settings that decide the rows of a dump."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RowSettings:
    rows: str = "piece"
    pool: str | None = None
    view: str = "unmasked"
    max_tokens: int | None = None
    max_masked_rows: int | None = None
    seed: int | None = None
    after_start: bool = False
    """Whether a causal model gets its start token even if its tokenizer adds none."""
