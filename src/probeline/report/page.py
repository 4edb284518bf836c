"""The study's report: one self-contained page."""

import base64
import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from probeline.files import atomic
from probeline.report.amnesic import report_tables
from probeline.report.probes import best_layers
from probeline.store.excerpt import Excerpt
from probeline.store.records import read_json
from probeline.store.table import read_table, read_verdicts

_QUESTIONS = {"probe": "Is it encoded?", "amnesic": "Is it used?"}


def write_report(path: Path, study: str, experiments: dict[str, tuple[Path, Path]]) -> None:
    """`experiments` gives each one's table and its folder of figures."""
    sections = [_section(name, table, figures) for name, (table, figures) in experiments.items()]
    sections.sort(key=lambda section: list(_QUESTIONS.values()).index(section["question"]))
    about = [section["provenance"] for section in sections]
    datasets: dict[str, dict[str, Any]] = {}
    for name, dataset in (item for one in about for item in one["datasets"].items()):
        datasets[name] = dataset | {"files": datasets.get(name, {}).get("files", {}) | dataset["files"]}
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    page = environment.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8")).render(
        study=study,
        sections=sections,
        models={name: model for one in about for name, model in one["models"].items()},
        datasets=datasets,
        seed=about[0]["seed"],
        versions=about[0]["versions"],
    )
    with atomic(path) as partial:
        partial.write_text(page, encoding="utf-8")


def _section(name: str, path: Path, folder: Path) -> dict[str, Any]:
    table = read_table(path)
    experiment, summaries = table.provenance["experiment"], list(best_layers(table.rows))
    verdicts = []
    if experiment["kind"] == "amnesic":
        first, *others = report_tables(Excerpt(table.rows, read_verdicts(path), experiment["behaviour"]))
        verdicts, summaries = [first], others + summaries
    captions = read_json(folder / "captions.json", "figures")["captions"]
    return {
        "name": name,
        "kind": experiment["kind"],
        "question": _QUESTIONS[experiment["kind"]],
        "figures": [
            {
                "name": figure,
                "caption": caption,
                "png": base64.b64encode((folder / f"{figure}.png").read_bytes()).decode(),
            }
            for figure, caption in captions.items()
        ],
        "verdicts": [one for one in verdicts if one.lines],
        "summaries": [one for one in summaries if one.lines],
        "provenance": table.provenance,
        "notes": table.provenance["notes"],
        "settings": json.dumps(experiment, indent=2, ensure_ascii=False),
    }
