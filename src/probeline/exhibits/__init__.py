"""What all kinds share to show their results: names, figures, tables and LaTeX."""
