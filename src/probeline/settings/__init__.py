"""What every part of a config is made of. Imports no numerical library."""
