"""The typed study, and the registries of what a study can name. Imports no numerical library."""
