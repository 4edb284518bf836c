"""Typed jobs: what they are, how they are planned, and how one is run."""
