"""From a study to its jobs and paths: all that the rules import."""
