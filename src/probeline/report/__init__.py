"""Tables and figures in, one page out."""
