"""Which config a study's folder belongs to, so that a second study of the same name does not replace its results."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from probeline.errors import ProbelineError
from probeline.files import write_if_changed
from probeline.store.unrecorded import start_record
from probeline.store.written import LISTING, RECORD, entry_names, read_entry
from probeline.study.load import defining_files, name_in


def _owner_file(folder: Path) -> Path:
    return folder / RECORD / "owner"


def require_unclaimed(folder: Path, configs: Sequence[Path]) -> None:
    """Refuse a folder that another config has claimed.

    A claim has lapsed if its config is gone or has another `name` now, so a config may be renamed or moved. A
    file of overrides may come or go, but `base.yaml en.yaml` and `base.yaml de.yaml` are two studies.
    """
    has_results = any(read_entry(folder, name).files for name in entry_names(folder) if name != LISTING)
    if not (_owner_file(folder).is_file() and has_results):
        return
    name, *lines = _owner_file(folder).read_text(encoding="utf-8").split("\n")
    owners = [Path(os.path.relpath(folder.resolve() / line)) for line in lines if line]
    if not owners or not all(map(Path.is_file, owners)):
        return
    if configs and all(ours.samefile(theirs) for ours, theirs in zip(defining_files(configs), owners, strict=False)):
        return
    with suppress(ProbelineError):  # a config that is being edited keeps its claim
        if name_in(owners) != name:
            return
    raise ProbelineError(
        f"{folder} holds the results of {' with '.join(map(str, owners))}, which this study would replace. Give it a "
        f"`name` of its own, or delete {_owner_file(folder)} to let it take the folder over."
    )


def claim(folder: Path, configs: Sequence[Path], take_over: bool = True) -> None:
    """Record that the folder belongs to these configs.

    Paths are relative to the folder itself, so a project can be moved, and two projects can link to one results/.
    """
    start_record(folder)
    if configs and (take_over or not _owner_file(folder).exists()):
        places = (os.path.relpath(file.resolve(), folder.resolve()) for file in defining_files(configs))
        lines = [name_in(configs), *places]
        write_if_changed(_owner_file(folder), "".join(f"{line}\n" for line in lines))
