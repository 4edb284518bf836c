"""Download, read and split labelled text."""
