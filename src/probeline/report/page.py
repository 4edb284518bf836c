"""A study's report: one self-contained page, and beside it what a paper takes over."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from probeline.files import atomic, unique_slug
from probeline.report.citations import bibtex
from probeline.report.grid import grid_of
from probeline.report.latex import latex
from probeline.report.methods import Methods, methods_of
from probeline.report.sections import Section, section_of
from probeline.store.records import write_json
from probeline.store.table import read_table
from probeline.store.unrecorded import SIGNATURE

_ORDER = ("probe", "amnesic", "diagnostic", "reliability")


def write_report(files: Mapping[str, Path], study: dict[str, Any], experiments: dict[str, tuple[Path, Path]]) -> None:
    """`files` holds the paths of the `page`, the `latex` folder and the `outline`, which keeps `study` for redrawing.

    `study` has its `name`, `figures` and `exhibits`. `experiments` gives each one's table and its folder of figures.
    """
    study = {key: study[key] for key in ("name", "figures", "exhibits")}
    tables = {name: read_table(path) for name, (path, _) in sorted(experiments.items())}
    tables = dict(sorted(tables.items(), key=lambda one: _ORDER.index(one[1].provenance["experiment"]["kind"])))
    sections = [section_of(name, table, *experiments[name]) for name, table in tables.items()]
    about = [table.provenance for table in tables.values()]
    models = {name: model for one in about for name, model in one["models"].items()}
    datasets: dict[str, dict[str, Any]] = {}
    for name, dataset in (item for one in about for item in one["datasets"].items()):
        datasets[name] = dataset | {"files": datasets.get(name, {}).get("files", {}) | dataset["files"]}
    config = {
        "name": study["name"],
        "seed": about[0]["seed"],
        "models": {name: model["config"] for name, model in models.items()},
        "datasets": {name: dataset["config"] for name, dataset in datasets.items()},
        "experiments": {name: table.provenance["experiment"] for name, table in tables.items()},
    } | study
    # A reliability experiment adds only its yardstick.
    named = {name for one in about if one["experiment"]["kind"] != "reliability" for name in one["datasets"]}
    studied = {name: dataset for name, dataset in datasets.items() if name in named}
    methods, loader = methods_of(tables, models, studied), FileSystemLoader(Path(__file__).parent)
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = templates.get_template("page.html").render(
        study=study["name"],
        grid=grid_of(tables, {name: path for name, (path, _) in experiments.items()}),
        sections=sections,
        caveats=[f"{name}: {one['caveat']}" for name, one in studied.items() if one.get("caveat")],
        methods=methods.plain,
        bibtex=bibtex(methods.keys),
        models=models,
        datasets=datasets,
        versions={tuple(one["versions"].items()): None for one in about},
        config=yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110),
    )
    _write_latex(files["latex"], sections, methods)
    write_json(files["outline"], "outline", study | {"experiments": sorted(experiments)})
    with atomic(files["page"]) as partial:
        partial.write_text(page, encoding="utf-8")


def _write_latex(folder: Path, sections: list[Section], methods: Methods) -> None:
    texts, taken = {"methods.tex": f"{methods.latex}\n", "references.bib": bibtex(methods.keys)}, {"methods"}
    for section in sections:
        for table in (*section.verdicts, *section.summaries):
            name = unique_slug(taken, section.name, table.title.partition(":")[0].lower())
            texts[f"{name}.tex"] = latex(table, name, f"{table.title.rstrip('?')}. {table.help}", intervals=True)
    with atomic(folder) as partial:
        partial.mkdir()
        for name, text in texts.items():
            (partial / name).write_text(f"{SIGNATURE}.\n{text}", encoding="utf-8")
