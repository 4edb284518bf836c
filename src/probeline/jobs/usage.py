"""Complete Snakemake's benchmark of a job with what the job's own process used, and with what it had asked for.

Snakemake polls the process that it started. It misses a short peak, and sees nothing of a job that was forked.
"""

import csv
import json
import resource
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from probeline.files import atomic


def _own_record(log: Path) -> Path:
    return log.with_suffix(".usage")


def record_usage(log: Path) -> float:
    """Leave this process's usage beside its log. Return its peak of memory in MB."""
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak = usage.ru_maxrss  # in bytes on macOS
    if sys.platform == "linux":  # where that number also covers Snakemake, from which this process was started
        peak = 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    used = {"max_rss": round(peak / 2**20, 2), "cpu_time": round(usage.ru_utime + usage.ru_stime, 2)}
    _own_record(log).write_text(json.dumps(used))
    return peak / 1e6


def read_benchmark(log: Path) -> dict[str, str]:
    """Return the columns of a job's benchmark, or none if the job has not run or has failed."""
    with suppress(OSError):
        return next(csv.DictReader(log.with_suffix(".tsv").read_text().splitlines(), delimiter="\t"), {})
    return {}


def amend_benchmark(log: Path, asked: Mapping[str, float]) -> None:
    with suppress(OSError, ValueError):
        used = json.loads(_own_record(log).read_bytes())
        if polled := read_benchmark(log):
            line = polled | used | dict(asked)
            with atomic(log.with_suffix(".tsv")) as partial:
                partial.write_text("\t".join(line) + "\n" + "\t".join(map(str, line.values())) + "\n")
            _own_record(log).unlink()
