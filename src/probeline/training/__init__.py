"""Make a small language model."""
