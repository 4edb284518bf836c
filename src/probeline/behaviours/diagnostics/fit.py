"""Decide which of a diagnostic's methods a model supports."""

import math
from collections.abc import Sequence

from probeline.behaviours.diagnostics.registry import DIAGNOSTICS, Needs
from probeline.errors import ProbelineError
from probeline.sites import Site
from probeline.store.contents import MASKABLE, Manifest


def fitting_methods(
    format: str, named: Sequence[str] | None, manifest: Manifest, edited: Sequence[str] = ()
) -> tuple[list[str], dict[str, str]]:
    """The methods to run, and why each other default is left out. A method that is `named` must fit.

    `edited` are the layers at which an eraser acts, each alone.
    """
    diagnostic = DIAGNOSTICS[format]
    obstacles = {method: obstacle(needs, manifest, edited) for method, needs in diagnostic.methods.items()}
    wanted = named or [method for method, needs in diagnostic.methods.items() if needs.default]
    unfit = {method: obstacles[method] for method in wanted if obstacles[method]}
    if unfit and (named or len(unfit) == len(wanted)):
        method, others = next(iter(unfit)), [method for method, cause in obstacles.items() if not cause]
        fix = f"Choose `methods` from: {', '.join(others)}." if others else "Remove the model or the dataset here."
        if edited and not obstacle(diagnostic.methods[method], manifest):
            fix = f"Erase at a layer below {manifest['depth']}."
        raise ProbelineError(f"{diagnostic.title} cannot be scored by `{method}`: {unfit[method]}. {fix}")
    return [method for method in wanted if method not in unfit], unfit


def obstacle(needs: Needs, manifest: Manifest, edited: Sequence[str] = ()) -> str:
    """Return the reason why the model cannot run a method, or an empty string if it can."""
    words, masked = needs.reads == "words", manifest["kind"] in MASKABLE
    unread = math.inf if needs.reads == "tokens" else manifest["depth"]  # an edit of pieces misses the first token
    sites = {layer: Site.parse(layer) for layer in edited if not words}
    lost = next((layer for layer, site in sites.items() if site.in_decoder or site.block >= unread), None)
    causes = [
        (words and manifest.get("head_obstacle"), manifest.get("head_obstacle", "")),
        (needs.kind not in (None, manifest["kind"]), f"it is for {needs.kind} models, and this is {manifest['kind']}"),
        (needs.reads == "next_sentence" and not manifest["next_sentence"], "the model has no next-sentence head"),
        (
            needs.reads in ("tokens", "first_token") and not manifest.get("encoding", True),
            "the model has no body apart from its head",
        ),
        (words and (manifest["classes"] or not manifest["head"]), "the model has no head that predicts words"),
        (words and not manifest["linear_head"], "the model's logits do not follow from its output matrix"),
        (words and masked and not manifest["mask_token"], "the model's tokenizer has no mask token"),
        (words and not masked and not manifest["start_token"], "the model's tokenizer has no start token"),
        (lost, f"an edit at layer {lost} cannot reach what it reads"),
    ]
    return next((cause for holds, cause in causes if holds), "")
