"""Concept erasers and their controls, on arrays."""
