"""Refuse an experiment that its model or corpus cannot serve, before any heavy job."""

from collections import Counter
from typing import Any

from probeline.config.layers import HEAD, Layer, resolve_layers
from probeline.errors import ProbelineError, suggest


def check_model(manifest: dict[str, Any], dumped: list[Layer] | None, experiment: dict[str, Any]) -> None:
    """`dumped` is the model's `layers` setting."""
    wanted = resolve_layers(experiment["layers"], manifest["depth"])
    kept = resolve_layers(dumped, manifest["depth"]) if dumped else wanted
    if HEAD in wanted + kept and not manifest["head"]:
        raise ProbelineError(
            "it has no language-model head, so there is no layer `head` and no word prediction. "
            "Probe its numbered layers, or use a checkpoint that was saved with that head."
        )
    if absent := [layer for layer in wanted if layer not in kept]:
        raise ProbelineError(f"layer {absent[0]} is not among the model's `layers`. Add it there, or drop it here.")
    if experiment["kind"] == "amnesic" and not manifest["linear_head"]:
        raise ProbelineError(
            "its logits are not a linear function of `head` (they are scaled or capped), "
            "so word prediction would be wrong. Use it in probe experiments only."
        )
    if "masked" in experiment["views"] and not (manifest["kind"] == "masked" and manifest["mask_token"]):
        raise ProbelineError("only a masked model with a mask token has a masked view. Write `views: [unmasked]`.")
    if experiment["label_of"] == "next" and manifest["kind"] != "causal":
        raise ProbelineError("`label_of: next` is for causal models, and this one is masked. Remove the key.")


def check_property(annotations: dict[str, dict[str, Any]], property: str) -> None:
    """`annotations` holds the labels file of each split that the experiment reads, train first."""
    counts = {
        split: Counter(label for labels in annotation["labels"] for label in labels.get(property, ()) if label)
        for split, annotation in annotations.items()
    }
    if not counts["train"]:
        present = {name for labels in annotations["train"]["labels"] for name, own in labels.items() if any(own)}
        advice = suggest(property, sorted(present)) if present else "The file has no labels at all."
        raise ProbelineError(f"no training word has the property '{property}'. {advice}")
    if len(counts["train"]) == 1:
        raise ProbelineError(
            f"the property '{property}' has one class in training ('{next(iter(counts['train']))}'), "
            "so there is nothing to predict. Remove it from `properties`."
        )
    for split, own in counts.items():
        if not own.keys() & counts["train"].keys():
            raise ProbelineError(
                f"no {split} word has a training label of '{property}'. Use splits that share their labels."
            )
