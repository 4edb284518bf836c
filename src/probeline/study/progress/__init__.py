"""Show a run in the study's own words."""
