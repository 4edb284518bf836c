"""Measure a behaviour under an eraser and its controls."""
