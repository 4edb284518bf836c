"""Refuse an experiment that its model cannot serve, before any heavy job."""

from typing import Any

from probeline.config.layers import HEAD, Layer, resolve_layers
from probeline.errors import ProbelineError


def layers_of(manifest: dict[str, Any], layers: list[Layer]) -> list[str]:
    return resolve_layers(layers, manifest["depth"], manifest.get("first_layer", 0), manifest.get("held_layers"))


def check_model(manifest: dict[str, Any], dumped: list[Layer] | None, experiment: dict[str, Any]) -> None:
    """`dumped` is the model's `layers` setting."""
    wanted = layers_of(manifest, experiment["layers"])
    kept = layers_of(manifest, dumped) if dumped else wanted
    if experiment["kind"] == "amnesic" and experiment["behaviour"] != "none":
        _check_behaviour(manifest, experiment, wanted)
    if HEAD in wanted + kept and not manifest["head"]:
        cause = manifest.get("head_obstacle") or "it has no output head"
        raise ProbelineError(f"{cause}, so there is no layer `head`. Use its numbered layers.")
    if HEAD in wanted and manifest["classes"] and experiment["rows"] != "sentence":
        raise ProbelineError(
            "a classifier's `head` has one vector a text. Write `rows: sentence`, or number the layers."
        )
    if absent := [layer for layer in wanted if layer not in kept]:
        raise ProbelineError(f"layer {absent[0]} is not among the model's `layers`. Add it there, or drop it here.")
    if "masked" in experiment["views"] and not (manifest["kind"] == "masked" and manifest["mask_token"]):
        raise ProbelineError("only a masked model with a mask token has a masked view. Write `views: [unmasked]`.")
    if experiment["label_of"] == "next" and manifest["kind"] not in ("causal", "given"):
        raise ProbelineError("`label_of: next` is for causal models, and this one sees ahead. Remove the key.")
    if experiment["pool"] == "cls" and manifest["kind"] == "causal":
        raise ProbelineError("a causal model's first token sees nothing of the text. Write `pool: last` or `mean`.")
    if experiment["pool"] == "cls" and not manifest.get("class_token", True):
        raise ProbelineError("its tokenizer puts no token before the text. Write `pool: mean`.")


def _check_behaviour(manifest: dict[str, Any], experiment: dict[str, Any], layers: list[str]) -> None:
    probed = resolve_layers(experiment["probed_layers"] or [], manifest["depth"])
    if cause := manifest.get("head_obstacle"):
        raise ProbelineError(f"its predictions cannot be scored, since {cause}. Use it in probe experiments only.")
    if experiment["behaviour"] == "classification":
        if not manifest["classes"]:
            raise ProbelineError(
                "it has no head that gives a text one of several classes. "
                "Name a model that was fine-tuned for sequence classification, or change `behaviour`."
            )
        read = "cls" if manifest["kind"] == "masked" else "last"
        if str(manifest["depth"]) in layers and (experiment["rows"], experiment["pool"]) != ("sentence", read):
            raise ProbelineError(
                "after the last block it reads one token, so an eraser that is fitted on others would be tested on "
                f"rows that do not matter. Write `rows: sentence` and `pool: {read}`, or leave that layer out."
            )
    elif manifest["classes"] or not manifest["head"]:
        other = "Write `behaviour: classification`" if manifest["classes"] else "Use it in probe experiments"
        raise ProbelineError(
            f"it has no language-model head, so it predicts no words. {other}, or use a checkpoint with that head."
        )
    if not manifest["linear_head"]:
        raise ProbelineError(
            "its logits do not follow from its output matrix by a scale and a cap, "
            "so its predictions would be wrong. Use it in probe experiments only."
        )
    if experiment["behaviour"] == "minimal_pairs" and manifest["kind"] == "masked" and not manifest["mask_token"]:
        raise ProbelineError("it has no mask token, so it cannot score minimal pairs. Use its own tokenizer.")
    if experiment["behaviour"] == "minimal_pairs" and manifest["kind"] == "causal" and not manifest["start_token"]:
        raise ProbelineError("it has no start token, so it cannot score whole sentences. Use its own tokenizer.")
    order = [*map(str, range(manifest["depth"] + 1)), HEAD].index
    if probed and order(probed[-1]) < order(layers[0]):
        raise ProbelineError(
            "all `probed_layers` lie below the erased ones, which cannot change them. Name later ones."
        )
