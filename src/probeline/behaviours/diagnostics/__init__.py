"""Bias tests and minimal pairs: how their items are scored and totalled."""
