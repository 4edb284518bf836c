"""Draw a study's figures, exhibits and report from its tables alone, with no Snakemake, model or data."""

import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from probeline.errors import ProbelineError, concerning
from probeline.exhibits.config import Exhibit, Figures
from probeline.exhibits.gallery import draw_figures
from probeline.exhibits.jobs import ExhibitFigureJob, ExhibitTableJob
from probeline.exhibits.style import house_style
from probeline.jobs.job import Job
from probeline.kinds.parts import part_of
from probeline.kinds.shared.config import Experiment
from probeline.kinds.shared.jobs import FiguresJob, TableJob
from probeline.report.exhibits import make_exhibit
from probeline.report.page import write_report
from probeline.store.records import read_json
from probeline.store.table import read_outline
from probeline.store.unrecorded import start_record
from probeline.store.written import entry_name, place_of, publish
from probeline.study.appearance import Appearance, ReportJob, require_exhibits
from probeline.study.load import load_section


def redraw(folder: Path, config: Path | None = None, exhibits_only: bool = False) -> Path:
    """Return the path of the report, or else of the exhibits' folder.

    Settings are those of the study's last report, unless `config` has others.
    """
    outline, page = read_outline(folder), _outputs(folder, ReportJob)[0]
    tables = {name: _outputs(folder, TableJob, name)[0] for name in outline["experiments"]}
    experiments = {name: _experiment_of(table) for name, table in tables.items()}
    appearance = load_section(Appearance, outline, config, lambda look: require_exhibits(look.exhibits, experiments))
    if exhibits_only and not appearance.exhibits:
        raise ProbelineError(f"{folder} has no exhibits. Name some under `exhibits` in a `--configfile`.")
    with house_style(appearance.figures):  # which refuses a font or a colour before any figure is blamed
        pass
    with TemporaryDirectory() as drafts:
        drawn = _draw(outline["name"], appearance, tables, Path(drafts), exhibits_only)
        start_record(folder)
        for entry, read in drawn.items():
            # Without a key, so that the study's next run draws by its own settings again.
            publish(Path(drafts, entry), folder, entry, None, [entry_name("table", name) for name in read])
    return folder / "exhibits" if exhibits_only else place_of(folder, "report", page.name)


def _outputs(folder: Path, job: type[Job], name: str = "") -> list[Path]:
    return [folder / path.removeprefix("results/{study}/").format(name=name) for path in job.writes]


def _experiment_of(table: Path) -> Experiment:
    provenance = read_json(table.with_suffix("") / "provenance.json", "table")
    return part_of(provenance["experiment"]["kind"], "config").EXPERIMENT.of(provenance)


def _draw_figures(table: Path, folder: Path, look: Figures) -> None:
    draw_figures(table, folder, look, part_of(_experiment_of(table).kind, "figures").plots)


def _draw_exhibit(name: str, tables: list[Path], exhibit: Exhibit, look: Figures, tex: Path) -> None:
    with concerning(f"exhibits.{name}"):
        make_exhibit(tables, exhibit, look, tex)


def _draw(
    study: str, appearance: Appearance, tables: dict[str, Path], drafts: Path, exhibits_only: bool
) -> dict[str, list[str]]:
    """Write a draft for each entry of the record. Gives the experiments that each is made from."""
    drawn: dict[str, list[str]] = {}

    def draft(job: type[Job], name: str, experiments: list[str]) -> list[Path]:
        drawn[entry := entry_name(job.rule, name)] = experiments
        return _outputs(drafts / entry, job, name)

    parts = {name: (table, draft(FiguresJob, name, [name])[0]) for name, table in tables.items() if not exhibits_only}
    with ProcessPoolExecutor(min(len(parts) + len(appearance.exhibits), os.cpu_count() or 1, 8)) as pool:
        drawing = [pool.submit(_draw_figures, *paths, appearance.figures) for paths in parts.values()]
        for name, exhibit in appearance.exhibits.items():
            shown = [tables[key] for key in exhibit.experiments]
            job = ExhibitTableJob if exhibit.show in _experiment_of(shown[0]).tables else ExhibitFigureJob
            tex = draft(job, name, exhibit.experiments)[0]
            drawing.append(pool.submit(_draw_exhibit, name, shown, exhibit, appearance.figures, tex))
        for work in drawing:
            work.result()
    if not exhibits_only:
        write_report(study, appearance, parts, *draft(ReportJob, "report", list(tables)))
    return drawn
