"""Load a model, align its pieces with words, and read its layers."""
