"""From the evidence on an erasure to its verdict."""
