"""Check a fetched model: the states that probeline reads must equal those that the model itself returns."""

from collections.abc import Sequence

import torch
from torch import Tensor

from probeline.errors import ProbelineError
from probeline.models.loading import explained
from probeline.models.model import CANNOT_RUN, LanguageModel
from probeline.models.part_trials import sites_of
from probeline.models.shortcuts import SHORT, close
from probeline.models.visiting import ENCODING
from probeline.sites import DECODER, HEAD
from probeline.store.contents import Manifest

LONGEST_TRIED = 2048


@torch.inference_mode()
def verify(model: LanguageModel) -> Manifest:
    """Refuse a model whose layers would be misread, and say which of its outputs can be used."""
    short, long = model.trial(SHORT // 2), model.trial(SHORT, seed=1)
    tolerance = 1e-3 if model.network.dtype == torch.float32 else 0.1
    with explained(*CANNOT_RUN):
        decoded = [f"{DECODER}{layer}" for layer in range(len(model.decoder_blocks) + 1) if model.decoder_blocks]
        alone, padded = (model.states(batch, model.layers + decoded) for batch in ([short], [short, long]))
        theirs = model.plain_pass(short, output_hidden_states=True)
        encoding = model.states([short], [ENCODING])[ENCODING]
    for layer, states in alone.items():
        if states.shape[:2] != (1, len(short)):
            raise ProbelineError(f"its layer {layer} has no vector for each token. Use another model.")
        if not states.isfinite().all():
            raise ProbelineError(f"its layer {layer} is not finite. Check its weights and `dtype`.")
        if not close(padded[layer][:1, : len(short)], states, tolerance):
            raise ProbelineError(f"its layer {layer} changes with padding, so batches would differ. Use another model.")
    hidden = getattr(theirs, "encoder_hidden_states" if decoded else "hidden_states", None)
    _require_hidden_states([alone[layer] for layer in model.layers if layer != HEAD], hidden, tolerance)
    if decoded:
        _require_hidden_states([alone[layer] for layer in decoded], theirs.decoder_hidden_states, tolerance)
    if model.window <= LONGEST_TRIED:
        with explained("it cannot read as many tokens as its config says", "Correct the config's longest input."):
            model.states([model.trial(model.window)], ["1"])
    return {
        "sites": sites_of(model),
        "linear_head": model.output is not None and _gives_logits(model, alone[HEAD], theirs.logits, tolerance),
        # If the output matrix is part of the base model, the encoding would be the logits.
        "encoding": encoding.shape[:2] == (1, len(short)) and model.output not in model.network.base_model.modules(),
    }


def _require_hidden_states(layers: list[Tensor], hidden: Sequence[Tensor] | None, tolerance: float) -> None:
    """Check the layers against the model's hidden states, except the last, which may have passed a final norm."""
    if not hidden:  # a model with custom code may return none
        return
    hidden = [states.to(layers[0].device) for states in hidden]
    # Some architectures leave out the embeddings, so that their list starts with layer 1.
    first = 0 if close(layers[0], hidden[0].float(), tolerance) else 1
    for layer in range(first, len(layers) - 1):
        if layer - first >= len(hidden) or not close(layers[layer], hidden[layer - first].float(), tolerance):
            raise ProbelineError(
                f"what its blocks hand on at layer {layer} is not its own hidden state there, "
                "so its layers would be misread. Use another model."
            )


def _gives_logits(model: LanguageModel, head: Tensor, logits: Tensor, tolerance: float) -> bool:
    ours = model.readout.logits(head[:, 0] if model.classes else head)
    # A token that the model rules out has a logit whose square overflows.
    return close(ours.clamp(min=-1e3), logits.to(ours).clamp(min=-1e3), tolerance)
