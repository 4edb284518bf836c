"""Snakemake's logger plugin for `probeline run`: a live display in a terminal, and plain lines elsewhere."""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text
from snakemake_interface_logger_plugins.base import LogHandlerBase

from probeline.errors import printable
from probeline.jobs.graph import Planned
from probeline.jobs.job import Job
from probeline.jobs.resources import Resources
from probeline.redaction import without_secrets
from probeline.study.progress.tally import Tally
from probeline.study.progress.wording import doing, time_left

LINE_EVERY, SILENCE_SECONDS = 0.03, 600.0  # without a terminal: a line for each such share, or after so long
LEAST_SECONDS, MOST_SHOWN = 2, 8
_SIZE_GIVERS = ("download", "export", "parse", "items", "model", "given_model")


def _gives_sizes(job: Job) -> bool:
    """Whether it is one of the first jobs, which tell how large the others are."""
    return job.rule in _SIZE_GIVERS and not job.input_paths("trained")


class LogHandler(LogHandlerBase):
    current: ClassVar["LogHandler | None"] = None
    """The display of this process's run, if it has one."""
    writes_to_stream = has_filter = has_formatter = True
    writes_to_file = needs_rulegraph = False

    def __post_init__(self) -> None:
        LogHandler.current = self
        self.folder: Path | None = None
        """The study's folder, once it is planned."""
        self._console, self._live = Console(stderr=True, markup=False, highlight=False, emoji=False), Live()
        self._jobs: dict[int, tuple[Planned, int]] = {}
        self._said: set[str] = set()
        self._guard, self._ended = threading.RLock(), threading.Event()

    def begin(self, jobs: Mapping[int, tuple[Planned, int]], resources: Resources, cores: int) -> None:
        """Follow these jobs, each with its threads, by Snakemake's numbers."""
        if not jobs:
            return
        self._jobs, self._resources, self._began, self._is_sized = dict(jobs), resources, time.monotonic(), False
        self._tally = Tally({number: threads for number, (_, threads) in jobs.items()}, cores)
        self._unsized = {number for number, (planned, _) in jobs.items() if _gives_sizes(planned.job)}
        self._last_line = (-1.0, -SILENCE_SECONDS)
        if self._console.is_terminal and not self._console.is_dumb_terminal:
            self._live = Live(console=self._console, transient=True, auto_refresh=False)
            self._live.start()
        threading.Thread(target=self._tick, daemon=True).start()

    def end(self) -> bool:
        """Take the display away. Return whether any job was to run."""
        with self._guard:
            self._ended.set()
            self._live.stop()
        return bool(self._jobs)

    def emit(self, record: logging.LogRecord) -> None:
        event, details = str(getattr(record, "event", "")), vars(record)
        with self._guard:
            if event == "job_info" and details["jobid"] in self._jobs:
                self._tally.start(details["jobid"], self._now())
            elif event == "job_error" and details["jobid"] in self._jobs:
                self._tally.running.pop(details["jobid"], None)
                self._unsized.discard(details["jobid"])
            elif event == "job_finished" and details["job_id"] in self._jobs:
                self._finish(details["job_id"])
            elif record.levelno == logging.WARNING:
                self._say_once(f"warning: {' '.join(without_secrets(record.getMessage()).split())}")

    def _now(self) -> float:
        return time.monotonic() - self._began

    def _finish(self, number: int) -> None:
        planned = self._jobs[number][0]
        self._tally.finish(number, self._now())
        self._is_sized &= planned.job.rule not in _SIZE_GIVERS
        self._unsized.discard(number)
        with suppress(OSError):
            for line in planned.log.read_text(errors="replace").splitlines():
                if line.startswith(("warning:", "note:")):
                    self._say_once(line)

    def _say_once(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            self._console.print(printable(line), soft_wrap=True)

    def _tick(self) -> None:
        while not self._ended.wait(0.5):
            with self._guard:
                if not self._is_sized:
                    self._is_sized = True
                    for job in self._tally.unfinished:
                        self._tally.expected[job] = self._resources.estimate(*self._jobs[job]).expected_s
                if self._tally.running and not self._ended.is_set():
                    self._show(self._now())

    def _show(self, now: float) -> None:
        tally = self._tally
        if self._unsized:  # the estimates rest on stand-ins until the data and the models are there
            share, state = 0.0, "preparing"
        else:
            share = min(tally.share(now), 0.99)
            state = f"{share:.0%}, {time_left(tally.seconds_left(now))}"
        longest = sorted(tally.running, key=tally.expected.__getitem__, reverse=True)
        steps = list(dict.fromkeys(printable(doing(self._jobs[job][0])) for job in longest))
        if self._live.is_started:
            (bar := Table.grid(padding=(0, 1))).add_row(ProgressBar(1, share, width=30), state)
            lines = steps[:MOST_SHOWN] + [f"and {len(steps) - MOST_SHOWN} more"] * (len(steps) > MOST_SHOWN)
            shown = (Text(f"  {line}", no_wrap=True, overflow="ellipsis") for line in lines)
            self._live.update(Group(bar, *shown), refresh=True)
        elif self._is_line_due(share, now):
            self._last_line = -1 if self._unsized else share, now
            others = f", and {len(steps) - 1} more" * (len(steps) > 1)
            self._console.print(f"{state}: {steps[0]}{others}", soft_wrap=True)

    def _is_line_due(self, share: float, now: float) -> bool:
        has_advanced = not self._unsized and share - self._last_line[0] >= LINE_EVERY
        return now - self._last_line[1] >= (LEAST_SECONDS if has_advanced else SILENCE_SECONDS)
