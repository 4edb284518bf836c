"""Write a Hugging Face dataset as JSON Lines, with the names of its classes and each row's split."""

import json
from pathlib import Path
from typing import Any

from probeline.corpus.formats import EXPORTED_SPLIT
from probeline.corpus.shares import SPLIT_NAMES
from probeline.errors import ProbelineError, suggest
from probeline.files import atomic


def export(path: str, subset: str | None, revision: str | None, splits: dict[str, str], target: Path) -> None:
    """`path` is a folder or a hub id. `splits` gives the dataset's own name for train, dev or test."""
    parts = _load(path, subset, revision)
    for hf_split in splits.values():
        if hf_split not in parts:
            raise ProbelineError(f"dataset '{path}' has no split '{hf_split}'. {suggest(hf_split, parts)}")
    chosen = {
        SPLIT_NAMES[hf_split]: hf_split
        for hf_split in parts
        if hf_split in SPLIT_NAMES and hf_split not in splits.values()
    } | splits
    if len(parts) > 1 and "train" not in chosen:
        raise ProbelineError(f"dataset '{path}' has the splits {', '.join(parts)}. Write `splits: {{train: ...}}`.")
    with atomic(target) as partial, partial.open("w", encoding="utf-8") as file:
        for split, hf_split in (chosen or {"": next(iter(parts))}).items():
            features = {
                key: feature
                for key, feature in parts[hf_split].features.items()
                if not hasattr(feature, "decode_example")
            }
            for row in parts[hf_split].select_columns(list(features)):
                cells = {key: _named(row[key], feature) for key, feature in features.items()}
                print(json.dumps(cells | ({EXPORTED_SPLIT: split} if len(chosen) > 1 else {}), default=str), file=file)


def _load(path: str, subset: str | None, revision: str | None) -> dict[str, Any]:
    try:
        import datasets
    except ImportError as error:
        raise ProbelineError("`huggingface` needs an extra. Run `.venv/bin/pip install -e '.[datasets]'`.") from error
    folder = Path(path).expanduser()
    try:
        if (folder / "dataset_dict.json").is_file() or (folder / "state.json").is_file():
            loaded = datasets.load_from_disk(str(folder))
        else:
            loaded = datasets.load_dataset(str(folder) if folder.is_dir() else path, subset, revision=revision)
    except Exception as error:  # from datasets, Arrow, the hub's client and its HTTP library
        cause = " ".join(str(error).split())[:300]
        raise ProbelineError(
            f"could not load dataset '{path}' ({type(error).__name__}: {cause}). "
            "Check its name, `subset` and the network."
        ) from error
    return dict(loaded) if isinstance(loaded, dict) else {"train": loaded}


def _named(value: Any, feature: Any) -> Any:
    """Replace class numbers by their names. The number -1 marks a withheld label, and becomes None."""
    if isinstance(value, list):
        return [_named(item, getattr(feature, "feature", None)) for item in value]
    if isinstance(value, dict) and isinstance(feature, dict):
        return {key: _named(item, feature.get(key)) for key, item in value.items()}
    if hasattr(feature, "int2str") and value is not None:
        return feature.int2str(value) if value >= 0 else None
    return value
