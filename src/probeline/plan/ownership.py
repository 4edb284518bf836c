"""Which config a study's folder belongs to, so that a second study of the same name does not replace its results."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from probeline.config.load import name_in
from probeline.errors import ProbelineError
from probeline.files import write_if_changed
from probeline.store.unrecorded import start_record
from probeline.written import RECORD, entry_names, read_entry


def _owner_file(folder: Path) -> Path:
    return folder / RECORD / "owner"


def require_unclaimed(folder: Path, configs: Sequence[Path]) -> None:
    """A claim has lapsed if its config is gone or names another study now. So a config may be renamed or moved."""
    if not _owner_file(folder).is_file() or not any(read_entry(folder, name).files for name in entry_names(folder)):
        return
    owners = [Path(line) for line in _owner_file(folder).read_text(encoding="utf-8").splitlines()]
    if not owners or not owners[0].is_file() or any(owners[0].samefile(config) for config in configs):
        return
    name = ""
    with suppress(ProbelineError):
        name = name_in(owners)
    if name.lower() in ("", folder.name.lower()):
        raise ProbelineError(
            f"{folder} holds the results of {owners[0]}, which this study would replace. Give it a `name` of its "
            f"own, or delete {_owner_file(folder)} to let it take the folder over."
        )


def claim(folder: Path, configs: Sequence[Path]) -> None:
    """Paths are relative to the working directory, so that a project can be moved."""
    start_record(folder)
    if configs:
        write_if_changed(_owner_file(folder), "".join(f"{os.path.relpath(config)}\n" for config in configs))
