"""Find and load the code that a study names as `file.py:Name` or `module:Name`."""

import ast
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from probeline.errors import ProbelineError, suggest
from probeline.files import digest, sha256

_folders: list[str] = []
"""The folders of the user's files that this process has loaded, the latest first."""


def file_of(code: str) -> Path | None:
    """Find the file of the code without running it. A module's packages are imported, though."""
    place = code.rpartition(":")[0]
    if place.endswith(".py"):
        return file if (file := Path(place).expanduser()).is_file() else None
    try:
        spec = importlib.util.find_spec(place)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def _root_of(code: str, file: Path) -> Path:
    """The folder from which its imports are found: the one that holds the file, or its top package."""
    place = code.rpartition(":")[0]
    return file.resolve().parents[0 if place.endswith(".py") else place.count(".") + (file.stem == "__init__")]


def _imported_files(file: Path, root: Path) -> Iterator[Path]:
    """List the files under `root` that any import statement in `file` names."""
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):  # the job that loads it says so
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            start, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = file.parents[min(node.level, len(file.parents)) - 1] if node.level else root
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            continue
        for parts in (name.split(".") for name in names):
            for module in (start.joinpath(*parts[: end + 1]) for end in range(len(parts))):
                yield from filter(Path.is_file, (module / "__init__.py", module.with_name(f"{module.name}.py")))


def _local_files(code: str, file: Path) -> dict[str, Path]:
    """The file and the user's modules that it imports, by their path from its root. Of an installed package, only its
    own modules count."""
    root, waiting, found = _root_of(code, file), [file.resolve()], {}
    package = root / code.partition(":")[0].partition(".")[0] if root.name.endswith("-packages") else root
    while waiting:
        if (name := os.path.relpath(module := waiting.pop(), root)) not in found:
            found[name] = module
            waiting += (other for other in _imported_files(module, root) if other.is_relative_to(package))
    return found


def checksum_of(code: str, content: Callable[[Path], str] = sha256) -> str:
    """Return the checksum of the code's file, or of all its files if it imports some. `content` hashes one file."""
    if (file := file_of(code)) is None:
        return ""
    files = _local_files(code, file)
    return digest({name: content(module) for name, module in files.items()}) if len(files) > 1 else content(file)


def load(code: str) -> Any:
    """The class or function that `code` names."""
    place, _, name = code.rpartition(":")
    if (file := file_of(code)) is None:
        raise ProbelineError(f"{place} changed while the study was running. Run it again.")
    found = checksum_of(code)
    try:
        module = _from_file(code, file.resolve(), found) if place.endswith(".py") else pkgutil.resolve_name(f"{place}:")
    except Exception as error:  # it is the user's code
        raise ProbelineError(f"{place} cannot be imported ({type(error).__name__}: {error}). Correct it.") from error
    if not callable(getattr(module, name, None)):
        known = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise ProbelineError(f"{place} has no class or function '{name}'. {suggest(name, known) if known else ''}")
    return getattr(module, name)


def _from_file(code: str, file: Path, checksum: str) -> Any:
    """The modules beside it can be imported, as when Python runs it."""
    name, folder = f"probeline_own_{digest([str(file), checksum])}", str(file.parent)
    if name not in sys.modules or _folders[0] != folder:
        _forget_namesakes(_local_files(code, file))
    _folders[:] = [folder, *(other for other in _folders if other != folder)]
    libraries = [entry for entry in sys.path if entry not in _folders]
    try:
        if name not in sys.modules:
            sys.path[:] = [folder, *libraries]
            _execute(name, file)
    finally:  # the folder stays for the imports within functions, but must not hide a library from our own
        sys.path[:] = [*(entry for entry in sys.path if entry not in _folders), *_folders]
    return sys.modules[name]


def _execute(name: str, file: Path) -> None:
    """Run a file without Python's bytecode cache, which would miss a quick edit that keeps the file's size."""
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise


def _forget_namesakes(files: dict[str, Path]) -> None:
    """A probe and a measure in two folders may each have their own `helper.py`."""
    tops = {Path(path).parts[0].removesuffix(".py") for path in files} & {*sys.modules}
    for top in tops:
        module = sys.modules[top]
        places = getattr(module, "__path__", None) or [getattr(module, "__file__", None) or ""]
        if any(str(Path(place).parent) in _folders for place in places):
            for name in [name for name in sys.modules if name.partition(".")[0] == top]:
                del sys.modules[name]
