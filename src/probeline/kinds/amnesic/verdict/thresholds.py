"""The four verdicts, and the least sizes that they need."""

USED, UNUSED, ABSENT, INCONCLUSIVE = "used", "encoded, no evidence of use", "not encoded", "inconclusive"
LEAST_EFFECTS = {"loss": 0.02, "accuracy": 2.0}
"""The defaults, in nats and in points. Both are about a fiftieth of a sure answer's probability."""
LEAST_ITEMS, LEAST_CLUSTERS = 50, 10  # scored, for any verdict on use
LEAST_MINORITY = 100  # held-back rows outside the commonest class, to say that a property is absent

LEAST_PLACEBOS = 19  # with fewer, no p-value can reach 0.05
