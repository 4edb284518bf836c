"""Hashes of users' files and of our own code, remembered so that planning stays quick."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from probeline.errors import ProbelineError
from probeline.files import atomic, digest, sha256
from probeline.jobs.syntax import syntax_of

SOURCE = Path(__file__).parents[2]
# These modules do not affect results: a job's resolved settings are hashed as data.
_INERT = {
    f"probeline.{name}"
    for name in (
        "errors",
        "redaction",
        "store.space",
        "jobs.job",
        "jobs.running",
        "jobs.provenance",
        "jobs.devices",
        "jobs.compute",
        "jobs.usage",
    )
}


class Fingerprints:
    def __init__(self, memo: Path) -> None:
        self._file = memo.absolute()
        self._memo: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            self._memo = json.loads(memo.read_bytes())
        self._changed = False
        self.code, self._module = cache(self._code), cache(self._syntax_of)

    def save(self) -> None:
        # Jobs on a cluster plan at the same time; losing that race costs only a later rehash.
        if self._changed:
            with suppress(OSError), atomic(self._file) as partial:
                partial.write_text(json.dumps(self._memo))

    def remembered(self, path: Path, compute: Callable[[Path], Any]) -> Any:
        """Return `compute(path)`, and remember it until the file changes. The value must be JSON data."""
        try:
            status = path.stat()
            # The change time catches a replacement that keeps the size and the modification time.
            stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
            key = f"{compute.__name__}:{os.path.realpath(path)}"
            if key not in self._memo or self._memo[key][0] != stamp:
                self._memo[key], self._changed = [stamp, compute(path)], True
        except OSError as error:
            raise ProbelineError(f"cannot read {path}: {error.strerror}. Check the file's permissions.") from error
        return self._memo[key][1]

    def content(self, path: Path) -> str:
        return self.remembered(path, sha256)

    def derived(self, key: str, compute: Callable[[], str]) -> str:
        """Return `compute()`, and remember it under a key that holds all that it depends on."""
        if key not in self._memo:
            self._memo[key], self._changed = compute(), True
        return self._memo[key]

    def _code(self, *names: str | Path, with_titles: bool = False) -> str:
        """A hash of scripts, modules or `module:Name`s, and of all of ours that they import."""
        waiting = [name if isinstance(name, Path) else name.partition(":")[0] for name in names]
        hashes: dict[str | Path, str] = {}
        while waiting:
            name = waiting.pop()
            if name not in hashes and name not in _INERT and (found := self._module(name)):
                hashes[name] = found["titled" if with_titles else "plain"]
                waiting += found["imports"]
        return digest(sorted(hashes.values()))

    def _syntax_of(self, name: str | Path) -> dict[str, Any] | None:
        """Return None for a name that is no module of ours."""
        if isinstance(name, Path):
            return self.remembered(name, syntax_of)
        place = SOURCE.joinpath(*name.split("."))
        file = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
        return self.remembered(file, syntax_of) if name.startswith("probeline.") and file.is_file() else None
