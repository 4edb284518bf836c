"""What a probe can be asked to predict."""

from typing import Final

CLASSES: Final = "classes"
NUMBERS: Final = "numbers"
TREES: Final = "trees"

TREE: Final = "tree"
"""The property of a treebank that stands for its whole dependency trees."""
TITLES = {CLASSES: "classes", NUMBERS: "a continuous target", TREES: "trees"}
