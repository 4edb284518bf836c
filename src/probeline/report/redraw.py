"""Draw a study's figures, exhibits and report from its tables alone, with no Snakemake, model or data."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from probeline.errors import concerning
from probeline.exhibits.config import Figures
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
from probeline.store.table import experiments_in
from probeline.store.unrecorded import start_record
from probeline.store.written import entry_name, place_of, publish
from probeline.study.appearance import Appearance, ReportJob, require_exhibits
from probeline.study.load import load_section


def redraw(folder: Path, config: Path | None = None) -> Path:
    """The report's path. Settings are those of the study's last report, unless `config` has others."""
    folder = folder.parent if folder.name == "tables" and not (folder / "tables").is_dir() else folder
    found, (page, _, stored) = experiments_in(folder), _outputs(folder, ReportJob)
    outline = read_json(stored, "outline") if stored.exists() else {}
    names = outline.get("experiments", found)  # a folder can also hold the tables of experiments that were removed
    tables = {name: _outputs(folder, TableJob, name)[0] for name in names}
    experiments = {name: _experiment_of(table) for name, table in tables.items()}
    appearance = load_section(Appearance, outline, config, lambda look: require_exhibits(look.exhibits, experiments))
    with house_style(appearance.figures):  # which refuses a font or a colour before any figure is blamed
        pass
    with TemporaryDirectory() as drafts:
        drawn = _draw(outline.get("name", folder.resolve().name), appearance, tables, Path(drafts))
        start_record(folder)
        for entry, read in drawn.items():
            # Without a key, so that the study's next run draws by its own settings again.
            publish(Path(drafts, entry), folder, entry, None, [entry_name("table", name) for name in read])
    return place_of(folder, "report", page.name)


def _outputs(folder: Path, job: type[Job], name: str = "") -> list[Path]:
    return [folder / path.removeprefix("results/{study}/").format(name=name) for path in job.writes]


def _experiment_of(table: Path) -> Experiment:
    provenance = read_json(table.with_suffix("") / "provenance.json", "table")
    return part_of(provenance["experiment"]["kind"], "config").EXPERIMENT.of(provenance)


def _draw_figures(table: Path, folder: Path, look: Figures) -> None:
    draw_figures(table, folder, look, part_of(_experiment_of(table).kind, "figures").plots)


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
                job = ExhibitTableJob if exhibit.show in _experiment_of(tables[shown[0]]).tables else ExhibitFigureJob
                make_exhibit([tables[key] for key in shown], exhibit, appearance.figures, draft(job, name, shown)[0])
        for figures in drawing:
            figures.result()
    write_report(study, appearance, parts, *draft(ReportJob, "report", list(tables)))
    return drawn
