"""Hashes of users' files and of our own code, remembered so that planning stays quick."""

import ast
import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from probeline.errors import ProbelineError
from probeline.files import atomic, digest, sha256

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

    def _code(self, script: Path, *implementations: str) -> str:
        """A hash of the script, the `module:Name` implementations, and all of ours that they import.

        Comments, docstrings and layout do not count.
        """
        of_script, waiting = self.remembered(script, _syntax)
        waiting = [*waiting, *(name.partition(":")[0] for name in implementations if name.startswith("probeline."))]
        hashes = {"script": of_script}
        while waiting:
            module = waiting.pop()
            if module not in hashes and module not in _INERT and (found := self._module(module)):
                hashes[module], imports = found
                waiting += imports
        return digest(hashes)

    def _syntax_of(self, module: str) -> tuple[str, list[str]] | None:
        """Return None for a name that is no module."""
        place = SOURCE.joinpath(*module.split("."))
        file = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
        return self.remembered(file, _syntax) if file.is_file() else None


def _syntax(path: Path) -> tuple[str, list[str]]:
    """A hash of the syntax tree, and the names that may be modules of ours."""
    tree, names = ast.parse(path.read_bytes()), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [line for line in node.body if not _is_docstring(line)]
    return digest(ast.unparse(tree)), [name for name in names if name.startswith("probeline.")]


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
