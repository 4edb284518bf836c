"""Find a model's files: in a folder, in the Hugging Face cache, or on the hub."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import GatedRepoError, LocalEntryNotFoundError, RevisionNotFoundError

from probeline.config.model_files import DESCRIPTIONS, WEIGHTS, model_folder, weight_files
from probeline.errors import ProbelineError


def fetch(path: str, revision: str | None = None) -> Path:
    """The folder that holds the model. For a hub id, its name is the commit."""
    folder = model_folder(path) or _download(path, revision)
    if not weight_files(folder):
        raise ProbelineError(f"model '{path}' has no weights ({' or '.join(WEIGHTS)}). Name a PyTorch model.")
    return folder


def locate(path: str, commit: str | None) -> Path:
    """The folder of a model that was fetched at `commit`, without the network while it is in the cache."""
    if commit:
        for weights in WEIGHTS:
            with suppress(LocalEntryNotFoundError):
                if weight_files(folder := _snapshot(path, commit, weights, offline=True)):
                    return folder
    return fetch(path, commit)


def _snapshot(path: str, revision: str | None, weights: str, offline: bool = False) -> Path:
    folder = snapshot_download(
        path,
        revision=revision,
        allow_patterns=[*DESCRIPTIONS, weights],
        ignore_patterns=["*/*"],
        local_files_only=offline,
    )
    return Path(folder)


def _download(path: str, revision: str | None) -> Path:
    try:
        for weights in WEIGHTS:
            if weight_files(folder := _snapshot(path, revision, weights)):
                break
    except RevisionNotFoundError as error:
        raise ProbelineError(f"model '{path}' has no revision '{revision}'. Correct `revision`.") from error
    except GatedRepoError as error:
        raise ProbelineError(f"model '{path}' is gated. Accept its terms, then run `hf auth login`.") from error
    except Exception as error:  # the hub's client raises its own errors and those of its HTTP library
        status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
        at = f" at revision '{revision}'" if revision else ""
        if status in (401, 403, 404):
            raise ProbelineError(
                f"unknown model '{path}'{at}: it is no folder, and the hub answered {status}. "
                "Check the spelling; for a private model, run `hf auth login`."
            ) from error
        raise ProbelineError(
            f"could not fetch model '{path}'{at} from the hub ({type(error).__name__}). "
            "Check the name, the network and the free disk space, or give a folder as `path`."
        ) from error
    return folder
