"""Sizes far above real use, past which input is refused at once (docs/data.md lists them)."""

LINE = 1_000_000
"""Characters. A file that is one JSON document is exempt."""
TREE_DEPTH = 1_000
CLASSES = 10_000
CONFIG_BYTES = 1_000_000
CONFIG_VALUES = 100_000
"""Each use of an alias counts."""
CONFIG_DEPTH = 50
LIST = 1_000
"""The entries of one list in the config."""
SEEDS = 1_000
REPEATS = 100
"""Probe seeds, and draws of a random control."""
FAMILY = 10_000
"""A family's seeds times its checkpoints."""
JOBS = 100_000
WIDTH = 100_000
"""Hidden units, ranks, and the rows of a batch."""
DEPTH = 100
"""The hidden layers of a probe."""
ROUNDS = 100_000
"""The epochs, passes or rounds of a fit."""
STEPS = 10_000_000
"""The updates of a model's training, or of an eraser's."""
