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
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    used = {"max_rss": round(peak / 2**20, 2), "cpu_time": round(usage.ru_utime + usage.ru_stime, 2)}
    _own_record(log).write_text(json.dumps(used))
    return peak / 1e6


def amend_benchmark(log: Path, asked: Mapping[str, float]) -> None:
    benchmark = log.with_suffix(".tsv")
    with suppress(OSError, ValueError):  # the job has not run, or has failed
        used = json.loads(_own_record(log).read_bytes())
        lines = [line | used | asked for line in csv.DictReader(benchmark.read_text().splitlines(), delimiter="\t")]
        with atomic(benchmark) as partial, partial.open("w") as file:
            writer = csv.DictWriter(file, list(lines[0]), delimiter="\t", lineterminator="\n")
            writer.writeheader()
            writer.writerows(lines)
        _own_record(log).unlink()
