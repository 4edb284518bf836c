# Snakemake uses this profile unless told otherwise.
rerun-incomplete: true # redo what an interrupted run left behind
scheduler: greedy # starts at once, and keeps to the rules' priorities
