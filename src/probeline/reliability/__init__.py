"""How results vary over items and over training runs. Arrays in, numbers out."""
