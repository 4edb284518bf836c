"""Score the items of a behavioural test."""
