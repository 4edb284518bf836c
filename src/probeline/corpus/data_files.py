"""The files that a dataset's path stands for: one file, a folder, or a glob."""

import glob
import re
from pathlib import Path

from probeline.corpus.formats import FORMATS, suffix_of
from probeline.corpus.shares import SPLIT_NAMES
from probeline.settings.section import BadKey

_NO_DATA = re.compile(
    r"[.~]|__MACOSX|(readme|licen[cs]e|copying|contributing|changelog)\b|thumbs\.db|desktop\.ini", re.I
)


def in_order(files: list[Path]) -> list[Path]:
    """part2 comes before part10."""
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def files_in(folder: Path) -> list[Path]:
    inside = (file for file in folder.rglob("*") if not any(map(_NO_DATA.match, file.relative_to(folder).parts)))
    return in_order([file for file in inside if file.is_file()])


def data_files(pattern: str) -> list[Path]:
    """List the files that a pattern names, which may be none.

    A folder gives all files below it, or the files whose suffix belongs to a format.
    """
    if (path := Path(pattern).expanduser()).is_file():
        return [path]
    if not path.is_dir():
        found = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207 (Path.glob takes no absolute pattern)
        return in_order([file for file in found if file.is_file()])
    files, known = files_in(path), {suffix for format in FORMATS.values() for suffix in format.suffixes}
    return [file for file in files if suffix_of(file) in known] or files


def require_one_kind(pattern: str, key: str) -> None:
    """A folder must not mix formats, or pour its own splits into a new one."""
    if not (folder := Path(pattern).expanduser()).is_dir():
        return
    files = data_files(pattern)
    if len(suffixes := sorted({suffix for file in files if not (suffix := suffix_of(file))[1:].isdigit()})) > 1:
        glob = folder / "**" / f"*{suffixes[-1]}"
        raise BadKey(f"this folder holds {' and '.join(map(repr, suffixes[:3]))} files. Choose, as in '{glob}'.", key)
    named = {
        SPLIT_NAMES[word]: file
        for file in files
        for word in re.findall(r"[a-z]{3,}", str(file.relative_to(folder)).lower())
        if word in SPLIT_NAMES
    }
    if "train" in named and len(named) > 1:
        example = ", ".join(f"{split}: {named[split]}" for split in ("train", "dev", "test") if split in named)
        raise BadKey(f"this folder has splits of its own, which would be mixed. Write {{{example}}}, or a glob.", key)
