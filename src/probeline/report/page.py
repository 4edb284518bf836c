"""A study's report: one self-contained page, and beside it what a paper takes over."""

from pathlib import Path

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from probeline.exhibits.citations import bibtex
from probeline.exhibits.latex import latex
from probeline.files import atomic, unique_slug
from probeline.kinds.parts import KINDS
from probeline.report.grid import grid_of, in_brief
from probeline.report.methods import Methods, methods_of
from probeline.report.sections import PageSection, section_of
from probeline.store.contents import StudiedDataset
from probeline.store.records import write_json
from probeline.store.table import read_table
from probeline.store.unrecorded import SIGNATURE
from probeline.study.appearance import Appearance


def write_report(
    study_name: str,
    appearance: Appearance,
    experiments: dict[str, tuple[Path, Path]],
    page_file: Path,
    latex_folder: Path,
    outline: Path,
) -> None:
    """`experiments` gives each one's table and its folder of figures. The `outline` keeps what a redrawing needs."""
    study = {"name": study_name} | appearance.model_dump(mode="json")
    tables = {name: read_table(path) for name, (path, _) in sorted(experiments.items())}
    tables = dict(sorted(tables.items(), key=lambda entry: KINDS.index(entry[1].provenance["experiment"]["kind"])))
    sections = [section_of(name, table, *experiments[name]) for name, table in tables.items()]
    about = [table.provenance for table in tables.values()]
    models = {name: model for record in about for name, model in record["models"].items()}
    datasets: dict[str, StudiedDataset] = {}
    for name, dataset in (item for record in about for item in record["datasets"].items()):
        datasets[name] = dataset | {"files": datasets.get(name, {}).get("files", {}) | dataset["files"]}
    config = {
        "name": study["name"],
        "seed": about[0]["seed"],
        "models": {name: model["config"] for name, model in models.items()},
        "datasets": {name: dataset["config"] for name, dataset in datasets.items()},
        "experiments": {name: table.provenance["experiment"] for name, table in tables.items()},
    } | study
    # A reliability experiment adds only its yardstick.
    named = {name for record in about if record["experiment"]["kind"] != "reliability" for name in record["datasets"]}
    studied = {name: dataset for name, dataset in datasets.items() if name in named}
    methods, loader = methods_of(tables, models, studied), FileSystemLoader(Path(__file__).parent)
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    grid = grid_of(tables, {name: path for name, (path, _) in experiments.items()})
    page = templates.get_template("page.html").render(
        study=study["name"],
        grid=grid,
        sections=sections,
        caveats=[f"{name}: {entry['caveat']}" for name, entry in studied.items() if entry.get("caveat")],
        methods=methods.plain,
        bibtex=bibtex(methods.keys),
        models=models,
        datasets=datasets,
        versions={tuple(record["versions"].items()): None for record in about},
        config=yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110),
    )
    _write_latex(latex_folder, sections, methods)
    write_json(outline, "outline", study | {"experiments": sorted(experiments), "answers": list(in_brief(grid))})
    with atomic(page_file) as partial:
        partial.write_text(page, encoding="utf-8")


def _write_latex(folder: Path, sections: list[PageSection], methods: Methods) -> None:
    texts, taken = {"methods.tex": f"{methods.latex}\n", "references.bib": bibtex(methods.keys)}, {"methods"}
    for section in sections:
        for table in (*section.verdicts, *section.summaries):
            name = unique_slug(taken, section.name, table.title.partition(":")[0].lower())
            texts[f"{name}.tex"] = latex(table, name, f"{table.title.rstrip('?')}. {table.help}", intervals=True)
    with atomic(folder) as partial:
        partial.mkdir()
        for name, text in texts.items():
            (partial / name).write_text(f"{SIGNATURE}.\n{text}", encoding="utf-8")
