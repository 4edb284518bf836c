"""What later jobs need to know of a model, after testing that it can be read correctly."""

import hashlib
from pathlib import Path

import torch
from accelerate.utils import align_module_device

from probeline.errors import ProbelineError
from probeline.files import digest, sha256
from probeline.models.fetch import locate
from probeline.models.files import model_files, weight_files
from probeline.models.model import LanguageModel
from probeline.models.next_sentence import has_next_sentence_head
from probeline.models.shortcuts import SHORT
from probeline.models.verification import verify
from probeline.models.word_links import gives_attention
from probeline.store.contents import Manifest


def describe(model: LanguageModel) -> Manifest:
    return (
        verify(model)
        | tokenising(model)
        | {
            "architecture": model.network.config.model_type,
            "kind": model.kind,
            "depth": len(model.blocks),
            "decoder_depth": len(model.decoder_blocks),
            "width": model.states([model.trial(SHORT)], ["0"])["0"].shape[-1],
            "parameters": sum(model.whole.get_parameter(name).numel() for name in _weight_names(model)),
            "vocabulary": model.vocabulary,
            "window": model.window,
            "head": model.output is not None,
            "classes": model.classes,  # None unless the head is a classifier's
            "head_obstacle": model.head_obstacle,
            "mask_token": model.aligner.mask_id is not None,
            "start_token": bool(model.aligner.start),
            "class_token": bool(model.aligner.prefix),
            "remote_code": model.remote_code,
            "next_sentence": has_next_sentence_head(model),
            "attention": gives_attention(model, model.trial(SHORT)),
            "weights": {file.name: sha256(file) for file in weight_files(model.folder)},
            "weights_digest": _digest(model),
        }
    )


def tokenising(model: LanguageModel) -> Manifest:
    """Digests of what turns a text into the model's ids."""
    template = getattr(model.tokenizer, "chat_template", None)
    return {"tokenizer": digest(model.tokenizer.get_vocab()), "chat_template": digest(template) if template else None}


def reopen(
    path: str, manifest: Manifest, device: torch.device, random_seed: int | None = None, weights_mb: float | None = None
) -> LanguageModel:
    """Load exactly the model that `manifest` describes."""
    remote_code = manifest.get("remote_code", False)
    folder = locate(path, manifest["revision"], remote_code)
    model = LanguageModel(folder, str(manifest["dtype"]), device, random_seed, remote_code, weights_mb)
    if not manifest["revision"]:
        require_unchanged(folder, manifest["files"], remote_code)
    return model


def checksums_of(folder: Path, remote_code: bool = False) -> dict[str, str]:
    return {file.name: sha256(file) for file in model_files(folder, remote_code)}


def require_unchanged(folder: Path, checksums: dict[str, str], remote_code: bool) -> None:
    """A checkpoint that is overwritten during a study must not be cached under its old content's name."""
    if checksums_of(folder, remote_code) != checksums:
        raise ProbelineError(f"the files in {folder} changed while the study was running. Run it again.")


def _weight_names(model: LanguageModel) -> set[str]:
    """One name for each tensor. Offloading unties those that are tied."""
    names = {name for name, _ in model.whole.named_parameters()}
    tied = getattr(model.whole, "all_tied_weights_keys", {})
    return names - {copy for copy, source in tied.items() if source in names}


def _digest(model: LanguageModel) -> str:
    """Hash the weights' values, whichever files they were saved in.

    Weights that loading drew at random are left out.
    """
    hashed = hashlib.sha256()
    for name in sorted(_weight_names(model) - {*model.missing_weights}):
        hashed.update(name.encode())
        with align_module_device(model.whole.get_submodule(name.rpartition(".")[0])):
            for part in model.whole.get_parameter(name).detach().flatten().split(1 << 22):
                hashed.update(part.float().cpu().numpy().data)
    return hashed.hexdigest()
