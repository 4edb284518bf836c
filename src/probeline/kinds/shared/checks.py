"""Refuse an experiment that its model cannot serve, before any heavy job."""

from typing import Any

from probeline.corpus.division import without_tuned
from probeline.errors import ProbelineError
from probeline.kinds.shared.check_jobs import ModelNeeds, TunedTextCheck
from probeline.settings.method import Arguments, Method
from probeline.sites import HEAD, Layer, Site, resolve_layers
from probeline.store.contents import MASKABLE, Manifest
from probeline.store.divided import texts_in
from probeline.store.records import read_json


def check_model(manifest: Manifest, dumped: list[Layer] | None, needs: ModelNeeds) -> None:
    """Refuse a model that cannot serve `needs`. `dumped` is the model's `layers` setting."""
    wanted = resolve_layers(needs.layers, manifest)
    kept = resolve_layers(dumped, manifest) if dumped else []
    if HEAD in wanted + kept and not manifest["head"]:
        cause = manifest.get("head_obstacle") or "it has no output head"
        raise ProbelineError(f"{cause}, so there is no layer `head`. Use its numbered layers.")
    if HEAD in wanted and manifest["classes"] and needs.rows != "sentence":
        raise ProbelineError(
            "a classifier's `head` has one vector a text. Write `rows: sentence`, or number the layers."
        )
    if "masked" in needs.views and not (manifest["kind"] in MASKABLE and manifest["mask_token"]):
        raise ProbelineError("only a masked model with a mask token has a masked view. Write `views: [unmasked]`.")
    if needs.label_of == "next" and manifest["kind"] not in ("causal", "given"):
        raise ProbelineError("`label_of: next` is for causal models, and this one sees ahead. Remove the key.")
    is_decoded = manifest["kind"] == "seq2seq" and all(Site.parse(layer).in_decoder for layer in wanted)
    if needs.pool == "cls" and manifest["kind"] == "causal":
        raise ProbelineError("a causal model's first token sees nothing of the text. Write `pool: last` or `mean`.")
    if needs.pool == "cls" and not (manifest.get("class_token", True) or is_decoded):
        raise ProbelineError("its tokenizer puts no token before the text. Write `pool: mean`.")


def check_tuned_text(job: TunedTextCheck) -> None:
    without_tuned(read_json(job.labels, "labels"), texts_in(job.tuned_on))


def require_class(method: Method, arguments: Arguments, *signatures: str) -> Any:
    """Build an instance of a class that is not ours, and require methods with `signatures` such as "fit(x, y)"."""
    try:
        instance = method.build(arguments)
    except (TypeError, ValueError) as error:
        raise ProbelineError(f"it cannot be made with its `options` ({error}). Correct them.") from error
    for name in (signature.partition("(")[0] for signature in signatures):
        if not hasattr(instance, name):
            wanted = " and ".join(f"`{signature}`" for signature in signatures)
            raise ProbelineError(f"it has no method `{name}`. Give it {wanted}.")
    return instance
