"""Apply a probe from the arrays that a study has stored (docs/formats.md, "Probes and erasers")."""

import numpy as np

from probeline.probes.attention_pooling import pooled


def outputs_of(method: str, weights: dict[str, np.ndarray], x: np.ndarray) -> np.ndarray:
    """What the probe's `decision_function` gave: a column for each class, or one for a quantity."""
    if "query" in weights:
        x = np.stack([pooled(text, weights) for text in x])
    if "coef" in weights:
        return (x[:, weights.get("units", slice(None))] - weights["mean"]) @ weights["coef"].T + weights["intercept"]
    x = (x - weights["mean"]) / weights["scale"]
    for place, step in enumerate(sorted(int(name.partition(".")[0]) for name in weights if name.endswith(".weight"))):
        x = (x.clip(min=0) if place and method == "mlp" else x) @ weights[f"{step}.weight"].T + weights.get(
            f"{step}.bias", 0
        )
    return x * weights.get("spread", 1) + weights.get("centre", 0)
