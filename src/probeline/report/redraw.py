"""Draw a study's figures, exhibits and report from its tables alone, with no Snakemake, model or data."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from probeline.errors import ProbelineError, concerning, suggest
from probeline.exhibits.config import Figures
from probeline.exhibits.gallery import draw_figures
from probeline.jobs.job import Job
from probeline.kinds.amnesic.excerpt import read_excerpt
from probeline.kinds.amnesic.exhibits.config import TABLES
from probeline.kinds.amnesic.exhibits.figure import draw_exhibit
from probeline.kinds.amnesic.exhibits.jobs import ExhibitFigureJob, ExhibitTableJob
from probeline.kinds.amnesic.exhibits.table import write_exhibit
from probeline.kinds.parts import part_of
from probeline.kinds.shared.jobs import FiguresJob, TableJob
from probeline.report.page import write_report
from probeline.store.records import read_json
from probeline.store.table import experiments_in, read_table
from probeline.store.unrecorded import start_record
from probeline.store.written import entry_name, place_of, publish
from probeline.study.appearance import Appearance, ReportJob
from probeline.study.load import load_section


def redraw(folder: Path, config: Path | None = None) -> Path:
    """The report's path. Settings are those of the study's last report, unless `config` has others."""
    folder = folder.parent if folder.name == "tables" and not (folder / "tables").is_dir() else folder
    found, (page, _, stored) = experiments_in(folder), _outputs(folder, ReportJob)
    outline = read_json(stored, "outline") if stored.exists() else {}
    names = outline.get("experiments", found)  # a folder can also hold the tables of experiments that were removed
    tables, appearance = (
        {name: _outputs(folder, TableJob, name)[0] for name in names},
        load_section(Appearance, outline, config),
    )
    with TemporaryDirectory() as drafts:
        drawn = _draw(outline.get("name", folder.resolve().name), appearance, tables, Path(drafts))
        start_record(folder)
        for entry, experiments in drawn.items():
            # Without a key, so that the study's next run draws by its own settings again.
            publish(Path(drafts, entry), folder, entry, None, [entry_name("table", name) for name in experiments])
    return place_of(folder, "report", page.name)


def _outputs(folder: Path, job: type[Job], name: str = "") -> list[Path]:
    return [folder / path.removeprefix("results/{study}/").format(name=name) for path in job.writes]


def _draw_figures(table: Path, folder: Path, look: Figures) -> None:
    kind = read_table(table).provenance["experiment"]["kind"]
    draw_figures(table, folder, look, part_of(kind, "figures").drawings)


def _draw(study: str, appearance: Appearance, tables: dict[str, Path], drafts: Path) -> dict[str, list[str]]:
    """Write a draft for each entry of the record. Gives the experiments that each is made from."""
    drawn: dict[str, list[str]] = {}

    def draft(job: type[Job], name: str, experiments: list[str]) -> list[Path]:
        drawn[entry := entry_name(job.rule, name)] = experiments
        return _outputs(drafts / entry, job, name)

    parts = {name: (table, draft(FiguresJob, name, [name])[0]) for name, table in tables.items()}
    with ProcessPoolExecutor(min(len(parts), 8)) as pool:
        drawing = [pool.submit(_draw_figures, *paths, appearance.figures) for paths in parts.values()]
        for name, exhibit in appearance.exhibits.items():
            with concerning(f"exhibits.{name}"):
                shown = exhibit.experiments
                if unknown := [experiment for experiment in shown if experiment not in tables]:
                    raise ProbelineError(f"there is no table '{unknown[0]}'. {suggest(unknown[0], tables)}")
                excerpt = read_excerpt([tables[experiment] for experiment in shown], exhibit)
                if exhibit.show in TABLES:
                    write_exhibit(excerpt, exhibit, name, *draft(ExhibitTableJob, name, shown))
                else:
                    draw_exhibit(excerpt, exhibit, appearance.figures, *draft(ExhibitFigureJob, name, shown))
        for figures in drawing:
            figures.result()
    write_report(study, appearance, parts, *draft(ReportJob, "report", list(tables)))
    return drawn
