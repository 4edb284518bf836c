"""Turn the evidence on an erasure into its verdict."""
