"""The whole config and the whole plan, gathered from the kinds."""
