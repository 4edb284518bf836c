"""Describe a study before any model runs."""
