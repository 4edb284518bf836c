"""The least sizes that the verdicts need."""

LEAST_EFFECTS = {"loss": 0.02, "accuracy": 2.0}
"""The default least effects, in nats and in points. Both are about a fiftieth of a sure answer's probability."""
LEAST_ITEMS, LEAST_CLUSTERS = 50, 10  # Any verdict on use needs this many scored items and clusters.
LEAST_MINORITY = 100  # "Not encoded" needs this many held-back rows outside the commonest class.

LEAST_PLACEBOS = 19  # with fewer, no p-value can reach 0.05
