"""Find a model's files: in a folder, in the Hugging Face cache, or on the hub."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import hf_hub_download, metadata_load, snapshot_download
from huggingface_hub.errors import GatedRepoError, LocalEntryNotFoundError, RevisionNotFoundError

from probeline.errors import ProbelineError
from probeline.models.files import WEIGHTS, descriptions, model_folder, weight_files


def fetch(path: str, revision: str | None = None, remote_code: bool = False) -> Path:
    """The folder that holds the model. For a hub id, the folder's name is the commit."""
    folder = model_folder(path) or _download(path, revision, _choices(remote_code))
    if not weight_files(folder):
        raise ProbelineError(f"model '{path}' has no weights ({' or '.join(WEIGHTS)}). Name a PyTorch model.")
    return folder


def fetch_description(path: str, revision: str | None = None, remote_code: bool = False) -> Path:
    """A folder with at least the model's config and tokenizer. The network is not used if they are in the cache."""
    if folder := model_folder(path):
        return folder
    with suppress(LocalEntryNotFoundError):
        folder = _snapshot(path, revision, descriptions(remote_code), offline=True)
        if (folder / "config.json").is_file() and any([*folder.glob("tokenizer.json"), *folder.glob("vocab.*")]):
            return folder
    return _download(path, revision, [descriptions(remote_code)])


def locate(path: str, commit: str | None, remote_code: bool = False) -> Path:
    """The folder of a model that was fetched at `commit`, without the network while it is in the cache."""
    for patterns in _choices(remote_code) if commit else []:
        with suppress(LocalEntryNotFoundError):
            if weight_files(folder := _snapshot(path, commit, patterns, offline=True)):
                return folder
    return fetch(path, commit, remote_code)


def licence_of(path: str, commit: str | None) -> str | None:
    """Return the licence that the model card states."""
    with suppress(Exception):  # there may be no card, no network, or anything in its header
        card = (
            folder / "README.md"
            if (folder := model_folder(path))
            else hf_hub_download(path, "README.md", revision=commit)
        )
        stated = metadata_load(card) or {}
        return str(stated.get("license_name") or stated["license"])
    return None


def _choices(remote_code: bool) -> list[list[str]]:
    return [[*descriptions(remote_code), weights] for weights in WEIGHTS]


def _snapshot(path: str, revision: str | None, patterns: list[str], offline: bool = False) -> Path:
    return Path(
        snapshot_download(
            path, revision=revision, allow_patterns=patterns, ignore_patterns=["*/*"], local_files_only=offline
        )
    )


def _download(path: str, revision: str | None, choices: list[list[str]]) -> Path:
    """Download each list of file patterns in `choices` until one yields weights, and return the folder."""
    try:
        for patterns in choices:
            if weight_files(folder := _snapshot(path, revision, patterns)):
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
