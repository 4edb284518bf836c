"""Probing classifiers and their baselines, on arrays."""
