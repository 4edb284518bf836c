"""How results vary over items and over training runs, computed from plain arrays."""
