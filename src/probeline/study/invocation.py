"""Run Snakemake in this process for a command of ours, so that any failure ends in an `error:` line."""

import io
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stderr
from pathlib import Path

import snakemake.cli  # type: ignore[import-untyped]
from snakemake.exceptions import print_exception  # type: ignore[import-untyped]
from snakemake.settings.types import MaxJobsPerTimespan  # type: ignore[import-untyped]
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

from probeline import WORKFLOW
from probeline.errors import ProbelineError, printable
from probeline.jobs.failures import watch_snakemake
from probeline.jobs.running import FOLLOWED
from probeline.study.load import experiments_in
from probeline.study.progress import display
from probeline.study.progress.wording import conclusion
from probeline.study.targets import RULES, target_of

# With one of these, the user wants Snakemake's own output, or no job runs.
_NOT_FOLLOWED = re.compile(
    r"verbose|logger|printshellcmds|debug.*|dryrun|touch|report|lint|unlock|archive|print_compilation|containerize"
    r"|list_.*|(d3)?dag|.*graph|.*summary|cleanup_(metadata|shadow)|delete_.*_output|generate_unit_tests"
)


def _parsed(arguments: list[str]) -> tuple[ArgumentParser, Namespace]:
    usage = io.StringIO()
    try:
        with redirect_stderr(usage):
            return snakemake.cli.parse_args(arguments)
    except SystemExit as end:
        if not end.code:
            raise
        cause = usage.getvalue().rpartition("error: ")[2].strip()
        if executor := re.search(r"--executor.*invalid choice: '([\w-]+)'", cause):
            plugin = f"snakemake-executor-plugin-{executor[1]}"
            raise ProbelineError(f"Snakemake has no executor '{executor[1]}'. Run `pip install {plugin}`.") from None
        raise ProbelineError(f"Snakemake refused its options: {cause}") from None


def _lift_rate_limit(options: Namespace) -> None:
    """Drop the default limit on jobs a second from a local run.

    Under any limit, each finished job leaves a timer that makes Snakemake plan again every second, which can take
    up to a core from the jobs.
    """
    default = MaxJobsPerTimespan.parse_choice("100/1s")
    if options.executor in (None, "local") and vars(options.max_jobs_per_timespan) == vars(default):
        options.max_jobs_per_timespan = None


def invoke(command: str, arguments: list[str]) -> None:
    watch_snakemake()
    sys.argv = ["snakemake", *arguments]
    LoggerPluginRegistry().register_plugin("snakemake_logger_plugin_probeline", display)
    parser, options = _parsed(arguments)
    is_whole = not (options.targets or options.until or options.omit_from)
    if command == "run" and options.targets:
        files = list(map(Path, options.configfile or [WORKFLOW / "config.yaml"]))
        like_rules = RULES & {*experiments_in(files)}
        here = f"{Path(options.directory or '').absolute()}/"
        options.targets = [
            target_of(name) if name in like_rules else name.removeprefix(here) for name in options.targets
        ]
    if options.quiet is None and not any(
        value for name, value in vars(options).items() if _NOT_FOLLOWED.fullmatch(name)
    ):
        options.logger = ["probeline"]
        os.environ |= {FOLLOWED: "1", "TQDM_DISABLE": "1"}
    _lift_rate_limit(options)
    options.verbose = False  # Snakemake would add its debugging messages
    try:
        has_succeeded = snakemake.cli.args_to_api(options, parser)
    except Exception as error:
        print_exception(error)
        has_succeeded = False
    finally:
        has_worked = (shown := display.LogHandler.current) and shown.end()
    if not has_succeeded:
        sys.exit(1)
    if shown and shown.folder:
        print("Done." if has_worked else "Nothing to be done.", file=sys.stderr)
        if is_whole:
            print("", *map(printable, conclusion(shown.folder)), sep="\n")
