"""The style of figures, the names that readers see, and tables as LaTeX."""
