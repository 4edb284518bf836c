"""Check that the files and folders which a study names are there."""

import re
from pathlib import Path
from typing import Any

from probeline.corpus.data_files import data_files
from probeline.corpus.shares import SPLITS
from probeline.models.files import model_folder
from probeline.settings.section import BadKey, not_there
from probeline.study.config import Study

_HUB_ID = r"\w[\w.-]*(/\w[\w.-]*)?"


def require_data(config: dict[str, Any]) -> None:
    """Check that the data files exist, for the datasets that an experiment names.

    This runs before the config is validated, since a dataset's file decides its format.
    """
    datasets, experiments = (
        section if isinstance(section := config.get(key), dict) else {} for key in ("datasets", "experiments")
    )
    named = [
        entry.get(key) for entry in experiments.values() if isinstance(entry, dict) for key in ("datasets", "apply_to")
    ]
    for name, dataset in datasets.items():
        if isinstance(dataset, dict) and any(
            name in names if isinstance(names, list) else name == names for names in named
        ):
            _require_files(name, {key: file for key in ("path", *SPLITS) if isinstance(file := dataset.get(key), str)})


def _require_files(dataset: str, patterns: dict[str, str]) -> None:
    for key, pattern in patterns.items():
        if not data_files(pattern):
            raise not_there(f"there is no file '{pattern}'", "datasets", dataset, key)


def require_present(study: Study) -> None:
    for name in study.used_datasets:
        dataset = study.datasets[name]
        _require_files(name, dataset.own_files)
        for key, dataset_name in dataset.own_files.items():
            for property, pattern in dataset.label_patterns(key).items():
                if (count := len(data_files(pattern))) != (wanted := len(data_files(dataset_name))):
                    cause = f"'{pattern}' is {count} files, and '{dataset_name}' is {wanted}"
                    raise not_there(
                        cause if count else f"there is no file '{pattern}'", "datasets", name, "label_files", property
                    )
        if (path := dataset.huggingface) and not (model_folder(path) or re.fullmatch(_HUB_ID, path)):
            raise not_there(f"'{path}' is neither a folder nor a hub id", "datasets", name, "huggingface")
    for name, experiment in study.experiments.items():
        for keys, method in experiment.named_methods.items():
            method.require_files("experiments", name, *keys)
    for name in study.used_models:
        if given := study.models[name].activations:
            for dataset_name in given.files:
                for file in (
                    file for file in given.files_of(dataset_name).values() if not Path(file).expanduser().is_file()
                ):
                    raise not_there(f"there is no file '{file}'", "models", name, "activations", "files", dataset_name)
        for member in [] if given else study.models[name].members(name):
            _require_model(member.path, member.revision, "models", name)


def _require_model(path: str, revision: str | None, *at: str) -> None:
    folder = model_folder(path)
    if folder and not (folder / "config.json").is_file():
        raise BadKey(f"the folder '{path}' has no config.json. Name one written by save_pretrained.", *at, "path")
    if folder and revision:
        raise BadKey("a folder has no revisions. Remove this key.", *at, "revision")
    if not folder and not re.fullmatch(_HUB_ID, path):
        raise not_there(f"'{path}' is neither a folder nor a hub id such as owner/name", *at, "path")
