"""Activations that another program made."""
