"""Combine dumps, probes and erasers into per-item results and table rows."""
