"""Intervals, tests, agreement and power."""
