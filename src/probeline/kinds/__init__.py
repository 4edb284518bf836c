"""One folder for each kind of experiment (see CONTRIBUTING.md)."""
