"""The `probeline` command."""

import argparse
import re
import sys
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path

from probeline import SNAKEFILE, WORKFLOW
from probeline.errors import ProbelineError, printable, suggest
from probeline.jobs.failures import of_system

_TARGETS = {"run": [], "check": ["overview", "--quiet", "all"], "fetch": ["fetch"]}
_HELP = {
    "run": "run a study to its report",
    "check": "show how a study's data are read and what its dumps will take, with no model run",
    "fetch": "download a study's models and data, for nodes that are offline",
}
_FOLDER = "the one that holds tables/, as in results/example"
_CHOICES = ("model", "dataset", "property", "view")
_CHOOSES_CORES = r"-[cj].*|--(cores|jobs|profile)(=.*)?"


def _study_folder(path: str) -> Path:
    """The folder that holds tables/, also if the user names tables/ itself."""
    folder = Path(path)
    return folder.parent if folder.name == "tables" and not (folder / "tables").is_dir() else folder


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "probeline", description="Is a property encoded, is it used, and would it hold again?"
    )
    parser.add_argument("--version", action="version", version=f"probeline {version('probeline')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    init = commands.add_parser("init", help="write a commented study to start from")
    init.add_argument("file", nargs="?", type=Path, default=Path("config.yaml"), help="by default config.yaml")
    init.add_argument("--like", metavar="STUDY", help=f"start from a ready study: {', '.join(_studies())}")
    for name, text in _HELP.items():
        commands.add_parser(
            name,
            help=text,
            usage=f"probeline {name} [STUDY.yaml] [Snakemake's targets and options]",
            description=f"{text.capitalize()}. Without STUDY.yaml: config.yaml here, or else the bundled example.",
            epilog="Examples of options: -n (a dry run), --cores 4 (by default all), --profile slurm, --profile gpu, "
            "--verbose (Snakemake's own output).",
            allow_abbrev=False,
        ).add_argument(
            "--configfile", nargs="+", default=[], help="the same as STUDY.yaml; later files override earlier"
        )
    redraw = commands.add_parser("redraw", help="draw the figures and the report again, from a study's tables/ alone")
    redraw.add_argument("folders", nargs="+", type=_study_folder, metavar="folder", help=_FOLDER)
    redraw.add_argument("--configfile", type=Path, help="take `figures` and `exhibits` from this file")
    redraw.add_argument("--exhibits", action="store_true", help="draw only the exhibits")
    share = commands.add_parser("share", help="copy a study's summary tables, without the corpus's text")
    share.add_argument("folder", type=_study_folder, help=_FOLDER)
    share.add_argument("destination", type=Path, help="the folder that gets tables/, as in paper/results")
    score = commands.add_parser("score", help="apply a study's fitted probe to new texts or conversations")
    score.add_argument("folder", type=_study_folder, help=_FOLDER)
    score.add_argument("experiment", help="the name of a probe experiment")
    score.add_argument("file", type=Path, help="a table like the study's dataset, or a .txt file with one text a line")
    score.add_argument("--output", "-o", type=Path, help="a TSV file to write; by default the scores are printed")
    score.add_argument("--tokens", action="store_true", help="score each token that is read")
    score.add_argument("--column", help="that of the text, if it is not called as in the study's dataset")
    score.add_argument("--layer", help="one of the experiment's sites; by default the best on dev")
    score.add_argument("--probe", help="by default the first")
    for key in _CHOICES:
        score.add_argument(f"--{key}", help=f"the {key} that the probe was fitted on, if the experiment has several")
    score.add_argument("--model-path", help="the model's folder, if it is no longer where the study had it")
    score.add_argument("--device", default="auto", help="cpu, cuda or cuda:N; by default a GPU if there is one")
    cache = commands.add_parser("cache", help="show what takes the disk, for which study, and what no study needs")
    cache.add_argument("--prune", action="store_true", help="remove the dumps and unfinished files that no study needs")
    cache.add_argument("--directory", "-d", type=Path, default=Path(), help="the one that holds results/")
    return parser


def _studies() -> dict[str, Path]:
    return {file.stem: file for file in sorted((WORKFLOW / "studies").glob("*.yaml"))}


def _init(file: Path, like: str | None) -> None:
    if like and like not in _studies():
        raise ProbelineError(f"there is no ready study '{like}'. {suggest(like, _studies())}")
    if file.suffix not in (".yaml", ".yml"):
        raise ProbelineError(f"'{file}' is no name for a study. Give one that ends in .yaml.")
    if file.exists():
        raise ProbelineError(f"{file} is there already. Name another file, as in `probeline init mine.yaml`.")
    text = (_studies()[like] if like else WORKFLOW / "config.yaml").read_text(encoding="utf-8")
    if file.stem != "config":  # its results then go by the file's name
        text = re.sub(r"(?m)^name: .*\n", "", text)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    print(f"Wrote {file}. Edit it, then: probeline check {file} && probeline run {file}")


def _score(arguments: argparse.Namespace) -> None:
    from probeline.api import Results  # which imports torch
    from probeline.sites import Site
    from probeline.store.tsv import write_tsv

    if arguments.output and arguments.output.exists():
        raise ProbelineError(f"{arguments.output} is there already. Remove it, or name another file.")
    where = {key: value for key in _CHOICES if (value := getattr(arguments, key))}
    probe = Results(arguments.folder).probe(
        arguments.experiment, arguments.probe, arguments.layer, arguments.model_path, arguments.device, **where
    )
    scores = probe.score(arguments.file, "token" if arguments.tokens else "row", arguments.column)
    meaning = f" A higher score stands for '{probe.positive}'." * bool(probe.positive)
    meaning += "" if probe.threshold is None else f" The threshold is {probe.threshold:.4g}."
    print(printable(f"The probe reads {Site.parse(probe.layer).title}.{meaning}"), file=sys.stderr)
    write_tsv(scores, arguments.output or sys.stdout)


def _profile(name: str) -> str:
    """Return the bundled profile of this name, unless the user has one. Only a path hides `gpu` and `slurm`."""
    from snakemake.cli import get_profile_dir  # type: ignore[import-untyped]

    is_own = Path(name).exists() or (name not in ("gpu", "slurm") and get_profile_dir(name))
    return name if is_own or not (bundled := WORKFLOW / "profiles" / name).is_dir() else str(bundled)


def snakemake_arguments(command: str, files: list[str], others: list[str]) -> list[str]:
    from probeline.study.load import for_snakemake  # `--help` needs no schema

    def is_study(place: int) -> bool:
        before = others[place - 1] if place else ""
        is_value = before.startswith("--") and re.search("profile|config|file", before)
        return others[place].lower().endswith((".yaml", ".yml")) and not (is_value or others[place].startswith("-"))

    # A list after --configfile ends at the first target.
    count = next(
        (place for place, file in enumerate(files) if place and not file.endswith((".yaml", ".yml"))), len(files)
    )
    files, others = files[:count], [*files[count:], *others]
    if (named := next(filter(is_study, range(len(others))), None)) is not None:
        files = [others.pop(named), *files]
    if not files and Path("config.yaml").is_file():
        files = ["config.yaml"]
    others = [part for word in others for part in (word.split("=", 1) if word.startswith("--profile=") else [word])]
    for place, name in enumerate(others[1:], 1):
        if others[place - 1] == "--profile":
            others[place] = _profile(name)
    cores = [] if any(re.fullmatch(_CHOOSES_CORES, word) for word in others) else ["--cores", "all"]
    studies = [str(for_snakemake(Path(file).expanduser()).absolute()) for file in files]
    # --snakefile ends the lists before it, so that a target among `others` is not taken for a config.
    ours = [*["--configfile", *studies] * bool(studies), *cores, "--snakefile", SNAKEFILE]
    return [*ours, *_TARGETS[command], *others]


def main() -> None:
    parser = _parser()
    arguments, others = parser.parse_known_args()
    try:
        if arguments.command in _TARGETS:
            from probeline.study.invocation import invoke  # which imports Snakemake

            return invoke(arguments.command, snakemake_arguments(arguments.command, arguments.configfile, others))
        if others:
            parser.error(f"unrecognized arguments: {' '.join(others)}")
        if arguments.command == "init":
            return _init(arguments.file, arguments.like)
        if arguments.command == "score":
            return _score(arguments)
        if arguments.command == "cache":
            from probeline.study.cache import account_of_cache  # which imports h5py

            with chdir(arguments.directory):
                return print(*map(printable, account_of_cache(arguments.prune)), sep="\n")
        if arguments.command == "share":
            from probeline.store.sharing import share  # which imports pandas

            return print(f"The summary tables are in {share(arguments.folder, arguments.destination).absolute()}")
        from probeline.report.redraw import redraw  # which imports matplotlib

        for folder in arguments.folders:
            place = redraw(folder, arguments.configfile, arguments.exhibits).absolute()
            print("The exhibits are in" if arguments.exhibits else "The report is at", place)
    except ProbelineError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {of_system(error)}")
    except KeyboardInterrupt:
        sys.exit(130)
