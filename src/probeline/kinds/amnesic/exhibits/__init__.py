"""Tables and figures for a paper, in the amnesic probing paper's forms."""
