"""Start the record of a study's folder that has none: one from an older release, or a copy without hidden files."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from probeline.files import atomic
from probeline.store.written import RECORD, Entry, entry_name, write_entry

SIGNATURE = "% Written by probeline"
_TITLE = " · probeline</title>"
_OF_TABLE = ("provenance.json", "verdicts.tsv", "examples.tsv", "agreement.tsv.gz", "measures.h5")


def start_record(folder: Path) -> None:
    """Start the folder's record.

    The files are recognised by the indexes beside them. Nothing tells whether one was edited, so they get no checksum,
    and each is set aside when its time comes, not deleted.
    """
    if (folder / RECORD).exists():
        return
    with atomic(folder / RECORD) as record:
        record.mkdir()
        for name, tables, paths in _found(folder):
            files = dict.fromkeys(path for path in paths if (folder / path).is_file())
            write_entry(record, name, Entry(None, [entry_name("table", table) for table in tables], files, {}))


def _found(folder: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each entry's name, the experiments whose tables it was made from, and its paths."""
    experiments = set()
    for file in folder.glob("tables/*/provenance.json"):
        if provenance := _index(file, "table"):
            experiments.add(name := file.parent.name)
            items = [path for cell in provenance.get("cells", []) for path in cell.get("items", {}).values()]
            paths = [f"tables/{name}.tsv", *(f"tables/{name}/{path}" for path in (*_OF_TABLE, *items))]
            yield entry_name("table", name), provenance["experiment"].get("experiments", []), paths
    for file in folder.glob("figures/*/captions.json"):
        if index := _index(file, "figures"):
            experiments.add(name := file.parent.name)
            paths = [f"{figure}.{end}" for figure in index["captions"] for end in ("png", "pdf", "svg", "tsv", "tex")]
            yield entry_name("figures", name), [name], [f"figures/{name}/{path}" for path in (file.name, *paths)]
    outline = _index(folder / "tables/study.json", "outline")
    for name, exhibit in outline.get("exhibits", {}).items():
        paths = [f"exhibits/{name}.{end}" for end in ("tsv", "tex", "pdf", "png", "svg", "data.tsv")]
        yield entry_name("exhibit", name), exhibit["experiments"], paths
    experiments.update(outline.get("experiments", []))
    patterns = ["methods.tex", "references.bib", *(f"{name}-*.tex" for name in experiments)]
    latex = [file for pattern in patterns for file in folder.glob(f"latex/{pattern}") if SIGNATURE in _start(file)]
    paths = [f"latex/{file.name}" for file in latex] + ["tables/study.json"] * bool(outline)
    yield "report", sorted(experiments), paths + ["report.html"] * (_TITLE in _start(folder / "report.html"))


def _index(file: Path, kind: str) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) and content.get("format") == f"probeline-{kind}" else {}


def _start(file: Path) -> str:
    return file.read_bytes()[:1000].decode(errors="replace") if file.is_file() else ""
