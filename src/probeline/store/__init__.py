"""The formats on disk: records, activation dumps and tables."""
