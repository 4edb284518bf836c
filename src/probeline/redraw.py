"""Draw a study's figures, exhibits and report from its tables alone, with no Snakemake, model or data."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import Field

from probeline.config.exhibits import TABLES, Exhibit, ExhibitName
from probeline.config.figures import Figures
from probeline.config.load import load_section
from probeline.config.section import Section
from probeline.errors import ProbelineError, concerning, suggest
from probeline.figures.exhibit import draw_exhibit
from probeline.figures.gallery import draw_figures
from probeline.plan.graph import OUTPUTS
from probeline.report.exhibit import write_exhibit
from probeline.report.page import write_report
from probeline.store.excerpt import read_excerpt
from probeline.store.records import read_json
from probeline.store.table import experiments_in
from probeline.store.unrecorded import start_record
from probeline.written import entry_name, place_of, publish


class Look(Section):
    """The keys of a study that need no more than its tables."""

    figures: Figures = Figures()
    exhibits: dict[ExhibitName, Exhibit] = Field(default={})


def redraw(folder: Path, config: Path | None = None) -> Path:
    """The report's path. Settings are those of the study's last report, unless `config` has others."""
    folder = folder.parent if folder.name == "tables" and not (folder / "tables").is_dir() else folder
    found, stored = experiments_in(folder), _outputs(folder, "report")["outline"]
    outline = read_json(stored, "outline") if stored.exists() else {}
    study = {"name": outline.get("name", folder.resolve().name)}
    study |= load_section(Look, outline, config).model_dump(mode="json")
    names = outline.get("experiments", found)  # a folder can also hold the tables of experiments that were removed
    with TemporaryDirectory() as drafts:
        drawn = _draw({name: _outputs(folder, "table", name)["table"] for name in names}, study, Path(drafts))
        start_record(folder)
        for entry, experiments in drawn.items():
            # Without a key, so that the study's next run draws by its own settings again.
            publish(Path(drafts, entry), folder, entry, None, [entry_name("table", name) for name in experiments])
    return place_of(folder, "report", _outputs(Path(), "report")["page"].name)


def _outputs(folder: Path, rule: str, name: str = "") -> dict[str, Path]:
    paths = OUTPUTS[rule].items()
    return {role: folder / path.removeprefix("results/{study}/").format(name=name) for role, path in paths}


def _draw(tables: dict[str, Path], study: dict[str, Any], drafts: Path) -> dict[str, list[str]]:
    """Write a draft for each entry of the record. Gives the experiments that each is made from."""
    drawn: dict[str, list[str]] = {}
    look = Figures(**study["figures"])

    def draft(rule: str, name: str, experiments: list[str]) -> dict[str, Path]:
        drawn[entry := entry_name(rule, name)] = experiments
        return _outputs(drafts / entry, rule, name)

    parts = {name: (table, draft("figures", name, [name])["folder"]) for name, table in tables.items()}
    with ProcessPoolExecutor(min(len(parts), 8)) as pool:
        drawing = [pool.submit(draw_figures, *paths, look) for paths in parts.values()]
        for name, exhibit in study["exhibits"].items():
            with concerning(f"exhibits.{name}"):
                shown = exhibit["experiments"]
                if unknown := [experiment for experiment in shown if experiment not in tables]:
                    raise ProbelineError(f"there is no table '{unknown[0]}'. {suggest(unknown[0], tables)}")
                excerpt = read_excerpt([tables[experiment] for experiment in shown], exhibit)
                if exhibit["show"] in TABLES:
                    write_exhibit(excerpt, exhibit, name, draft("exhibit_table", name, shown))
                else:
                    draw_exhibit(excerpt, exhibit, draft("exhibit_figure", name, shown), look)
        for figures in drawing:
            figures.result()
    write_report(draft("report", "report", list(tables)), study, parts)
    return drawn
