"""Draw a study's figures, exhibits and report from its tables alone, with no Snakemake, model or data."""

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
from probeline.plan.graph import OUTPUTS
from probeline.report.exhibit import write_exhibit
from probeline.report.page import write_report
from probeline.store.excerpt import read_excerpt
from probeline.store.records import read_json
from probeline.store.table import experiments_in


class Look(Section):
    """The keys of a study that need no more than its tables."""

    figures: Figures = Figures()
    exhibits: dict[ExhibitName, Exhibit] = Field(default={})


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
    with ProcessPoolExecutor(min(len(parts), 8)) as pool:
        drawn = [pool.submit(draw_figures, *own, Figures(**look["figures"])) for own in parts.values()]
        for name, exhibit in look["exhibits"].items():
            with concerning(f"exhibits.{name}"):
                if unknown := [one for one in exhibit["experiments"] if one not in parts]:
                    raise ProbelineError(f"there is no table '{unknown[0]}'. {suggest(unknown[0], parts)}")
                excerpt = read_excerpt([parts[one][0] for one in exhibit["experiments"]], exhibit)
                if exhibit["show"] in TABLES:
                    write_exhibit(excerpt, exhibit, name, outputs("exhibit_table", name))
                else:
                    draw_exhibit(excerpt, exhibit, outputs("exhibit_figure", name), Figures(**look["figures"]))
        for one in drawn:
            one.result()
    write_report(report, {"name": outline.get("name", folder.resolve().name)} | look, parts)
    return report["page"]
