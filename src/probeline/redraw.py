"""Draw a study's figures, exhibits and report from its tables alone, with no Snakemake, model or data."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from pydantic import Field

from probeline.config.exhibits import TABLES, Exhibit, ExhibitName
from probeline.config.figures import Figures
from probeline.config.load import load_section
from probeline.config.section import Section
from probeline.errors import ProbelineError, concerning, suggest
from probeline.figures.exhibit import draw_exhibit
from probeline.figures.gallery import draw_figures
from probeline.plan.graph import OUTPUTS, STAMPS
from probeline.report.exhibit import write_exhibit
from probeline.report.page import SIGNATURE, write_report
from probeline.store.excerpt import read_excerpt
from probeline.store.records import read_json
from probeline.store.table import experiments_in


class Look(Section):
    """The keys of a study that need no more than its tables."""

    figures: Figures = Figures()
    exhibits: dict[ExhibitName, Exhibit] = Field(default={})


def _require_ours(folder: Path, is_ours: Callable[[Path], bool]) -> None:
    """It is replaced as a whole, and a paper's repository may have a folder of that name."""
    others = [file for file in folder.glob("[!.]*") if not (file.is_file() and is_ours(file))]
    if others := others + [folder] * (folder.is_symlink() or folder.is_file()):
        raise ProbelineError(
            f"{others[0]} was not written by probeline, and redrawing would remove it. "
            "Move it, or give tables/ a folder of its own."
        )


def redraw(folder: Path, config: Path | None = None) -> Path:
    """The report's path. Settings are those of the study's last report, unless `config` has others."""
    folder = folder.parent if folder.name == "tables" and not (folder / "tables").is_dir() else folder

    def outputs(rule: str, name: str = "") -> dict[str, Path]:
        own = OUTPUTS[rule].items()
        return {role: folder / path.removeprefix("results/{study}/").format(name=name) for role, path in own}

    report, found = outputs("report"), experiments_in(folder)
    outline = read_json(report["outline"], "outline") if report["outline"].exists() else {}
    look = load_section(Look, outline, config).model_dump(mode="json")
    names = outline.get("experiments", found)  # a folder can also hold the tables of experiments that were removed
    parts = {name: (outputs("table", name)["table"], outputs("figures", name)["folder"]) for name in names}
    _require_ours(report["latex"], lambda file: file.read_bytes().startswith(SIGNATURE.encode()))
    for _, figures in parts.values():
        index = figures / "captions.json"
        drawn = {"captions", *(read_json(index, "figures")["captions"] if index.exists() else [])}
        _require_ours(figures, lambda file, own=drawn: file.stem in own)  # type: ignore[misc]
    if config:  # so that the next run of the study draws by its own settings again
        for stamp in folder.absolute().parent.parent.glob(f"{STAMPS}/{outline.get('name')}/*"):
            if not stamp.name.startswith("table-"):
                stamp.unlink()
    with ProcessPoolExecutor(min(len(parts), 8)) as pool:
        drawing = [pool.submit(draw_figures, *own, Figures(**look["figures"])) for own in parts.values()]
        for name, exhibit in look["exhibits"].items():
            with concerning(f"exhibits.{name}"):
                if unknown := [one for one in exhibit["experiments"] if one not in parts]:
                    raise ProbelineError(f"there is no table '{unknown[0]}'. {suggest(unknown[0], parts)}")
                excerpt = read_excerpt([parts[one][0] for one in exhibit["experiments"]], exhibit)
                if exhibit["show"] in TABLES:
                    write_exhibit(excerpt, exhibit, name, outputs("exhibit_table", name))
                else:
                    draw_exhibit(excerpt, exhibit, outputs("exhibit_figure", name), Figures(**look["figures"]))
        for one in drawing:
            one.result()
    write_report(report, {"name": outline.get("name", folder.resolve().name)} | look, parts)
    return report["page"]
