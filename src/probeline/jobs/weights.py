"""The size of a model's weights, before any job has loaded it."""

from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from probeline.models.files import WEIGHTS, model_folder, weight_files

STAND_IN = 750_000_000  # the number of parameters that is assumed if it cannot be found
HUB_SECONDS = 10


def parameters_of(path: str, revision: str | None, on_hub: bool) -> float:
    """Return an upper bound on the number of parameters.

    It comes from the model's folder, the hub's list of its files, or without a network the Hugging Face cache.
    """
    if on_hub:
        return _of_hub_model(path, revision) or STAND_IN
    return (_in_folder(folder) if (folder := model_folder(path)) else 0) or STAND_IN


def _in_folder(folder: Path) -> float:
    """Bound the number of parameters by the size of the files. A weight takes at least two bytes."""
    return sum(file.stat().st_size for file in weight_files(folder)) / 2


_listed: dict[str, float] = {}
"""The sizes that the hub has listed, by hub id.

A family's checkpoints are revisions of one size, so the hub is asked about one of them.
"""


def _of_hub_model(path: str, revision: str | None) -> float:
    from huggingface_hub import model_info, try_to_load_from_cache  # which a plan of local models need not import

    if path not in _listed:
        _listed[path] = 0
        # The job itself says why a model cannot be had. The hub's client raises errors of its HTTP library too.
        with suppress(Exception):
            about = model_info(path, revision=revision, files_metadata=True, timeout=HUB_SECONDS)
            files = about.siblings or []
            sizes = (sum(file.size or 0 for file in files if fnmatch(file.rfilename, kind)) for kind in WEIGHTS)
            _listed[path] = about.safetensors.total if about.safetensors else next(filter(None, sizes), 0) / 2
    if _listed[path]:
        return _listed[path]
    with suppress(ValueError):
        if isinstance(config := try_to_load_from_cache(path, "config.json", revision=revision), str):
            return _in_folder(Path(config).parent)
    return 0
