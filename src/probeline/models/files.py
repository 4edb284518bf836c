"""Which files of a folder or a hub repository make up a model."""

from pathlib import Path

DESCRIPTIONS = ["*.json", "*.txt", "*.model", "*.tiktoken", "*.jinja"]
CODE = "*.py"
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference


def model_folder(path: str) -> Path | None:
    """The folder that a model's `path` names, or None for a hub id."""
    folder = Path(path).expanduser()
    return folder if folder.is_dir() else None


def weight_files(folder: Path) -> list[Path]:
    return next((files for pattern in WEIGHTS if (files := sorted(folder.glob(pattern)))), [])


def descriptions(remote_code: bool) -> list[str]:
    return [*DESCRIPTIONS, *[CODE] * remote_code]


def model_files(folder: Path, remote_code: bool = False) -> list[Path]:
    return sorted(file for pattern in descriptions(remote_code) for file in folder.glob(pattern)) + weight_files(folder)
