"""Make a saved probe from one site of a study's fit (docs/formats.md, "Saved probes")."""

from typing import Any

from typing_extensions import TypedDict

from probeline.probes.monitors import positive_class, threshold_for
from probeline.store.records import Record


class Usage(TypedDict):
    """How a probe's rows are made from text."""

    method: str
    property: str
    model: dict[str, Any]
    """Its `path`, `revision`, `dtype`, `remote_code` and `dump_dtype`, and digests of its other parts."""
    rows: dict[str, Any]
    """The `rows`, `pool` and `view`."""
    layout: dict[str, Any]
    """The dataset's `text`, `marks`, `prompt`, `rendered` and `read`."""
    is_chat: bool
    false_positive_rate: float | None


def saved_probe(fit: Record, layer: str, usage: Usage) -> Record:
    weights = fit.under(f"layers/{layer}/probe")
    arrays = {f"weights/{name}": array for name, array in weights.items() if name not in ("predicted", "bits")}
    info: dict[str, Any] = {"usage": usage, "layer": layer, "positive": None, "threshold": None}
    if (classes := fit.arrays.get("classes")) is not None:
        arrays["classes"], info["positive"] = classes, positive_class(classes, usage["property"])
    if (rate := usage["false_positive_rate"]) and info["positive"] is not None:
        info["threshold"] = threshold_for(fit.arrays[f"layers/{layer}/dev_negatives"], rate)
    return Record(arrays, info)
