"""What later jobs need to know of a model, after testing that it can be read correctly."""

from pathlib import Path
from typing import Any

import torch

from probeline.config.layers import HEAD
from probeline.config.model_files import model_files, weight_files
from probeline.corpus.sentence import Sentence
from probeline.errors import ProbelineError
from probeline.files import sha256
from probeline.models.fetch import locate
from probeline.models.model import LanguageModel
from probeline.models.next_sentence import has_next_sentence_head
from probeline.models.word_links import gives_attention

_TRIAL = Sentence.from_text("We feed the old goat .")


def describe(model: LanguageModel) -> dict[str, Any]:
    ids = model.aligner.align(_TRIAL).ids[: model.window]
    short, long = (model.aligner.prefix + part + model.aligner.suffix for part in (ids[:3], ids))
    alone, padded = _states(model, [short]), _states(model, [short, long])
    tolerance = 1e-3 if model.network.dtype == torch.float32 else 0.1
    for layer, states in alone.items():
        if states.shape[:2] != (1, len(short)) or not states.isfinite().all():
            raise ProbelineError(f"layer {layer} gives no finite vector for each token. Check its weights and `dtype`.")
        if not _close(padded[layer][:1, : len(short)], states, tolerance):
            raise ProbelineError(f"its layer {layer} changes with padding, so batches would differ. Use another model.")
    linear_head = False
    if model.output is not None:
        logits = model.network(**model.inputs([short])).logits
        ours = model.readout.logits(alone[HEAD])
        ours = ours[:, 0] if model.classes else ours
        linear_head = ours.shape == logits.shape and _close(ours.float(), logits.float(), tolerance)
    return {
        "architecture": model.network.config.model_type,
        "kind": model.kind,
        "depth": len(model.blocks),
        "width": alone["0"].shape[-1],
        "parameters": sum(weights.numel() for weights in model.network.parameters()),
        "window": model.window,
        "head": model.output is not None,
        "classes": model.classes,  # None unless the head is a classifier's
        "resumable": _resumable(model, [short, long], tolerance),
        "linear_head": linear_head,  # whether `Readout` gives the model's own logits
        "mask_token": model.aligner.mask_id is not None,
        "start_token": bool(model.aligner.start),
        "class_token": bool(model.aligner.prefix),
        "remote_code": model.remote_code,
        "next_sentence": has_next_sentence_head(model),
        "attention": gives_attention(model, long),
        "weights": {file.name: sha256(file) for file in weight_files(model.folder)},
    }


def reopen(path: str, manifest: dict[str, Any], device: torch.device, random_seed: int | None = None) -> LanguageModel:
    """The very model that `manifest` describes."""
    remote_code = manifest.get("remote_code", False)
    folder = locate(path, manifest["revision"], remote_code)
    model = LanguageModel(folder, manifest["dtype"], device, random_seed, remote_code)
    if not manifest["revision"]:
        require_unchanged(folder, manifest["files"], remote_code)
    return model


def checksums_of(folder: Path, remote_code: bool = False) -> dict[str, str]:
    return {file.name: sha256(file) for file in model_files(folder, remote_code)}


def require_unchanged(folder: Path, checksums: dict[str, str], remote_code: bool) -> None:
    """A checkpoint that is overwritten during a study must not be cached under its old content's name."""
    if checksums_of(folder, remote_code) != checksums:
        raise ProbelineError(f"the files in {folder} changed while the study was running. Run it again.")


def _states(model: LanguageModel, sequences: list[list[int]]) -> dict[str, torch.Tensor]:
    states: dict[str, torch.Tensor] = {}
    model.read(sequences, model.layers, lambda layer, values: states.update({layer: values.float().clone()}))
    return states


def _resumable(model: LanguageModel, sequences: list[list[int]], tolerance: float) -> bool:
    """Whether a pass that starts from remembered blocks ends where a whole pass does."""
    unedited: dict[int, Any] = {}
    ends: list[torch.Tensor] = []
    for changes in ({}, {str(len(model.blocks) // 2): torch.clone}, {str(len(model.blocks)): torch.clone}):
        model.read(sequences, model.layers[-1:], lambda _, end: ends.append(end.float().clone()), changes, unedited)
    return all(_close(end, ends[0], tolerance) for end in ends[1:])


def _close(a: torch.Tensor, b: torch.Tensor, tolerance: float) -> bool:
    return bool(((a - b).norm(dim=-1) <= tolerance * b.norm(dim=-1)).all())
