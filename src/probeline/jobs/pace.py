"""How much slower than expected the jobs have been here, by the benchmarks that they left."""

import time
from collections.abc import Collection
from pathlib import Path

from probeline.jobs.usage import read_benchmark

PRIOR_SECONDS = 30  # the estimates are trusted as much as this long a measurement
STALE_SECONDS = 10


class Pace:
    def __init__(self, logs: Collection[Path]) -> None:
        """`logs` are those of the study's heavy jobs, whether they ran in an earlier run or will in this one."""
        self.expected: dict[Path, float] = {}
        """The seconds that each job of this run should take at a pace of 1."""
        self._waiting, self._took, self._due, self._read = set(logs), 0.0, 0.0, -float("inf")

    def __call__(self) -> float:
        """Return the factor for the next job's time. It is at least 1: a job that asks for too little is killed."""
        if time.monotonic() - self._read > STALE_SECONDS:
            for log in list(self._waiting):
                used = read_benchmark(log)
                if used and (due := used.get("expected_s") or self.expected.get(log)):
                    self._took, self._due = self._took + float(used["s"]), self._due + float(due)
                    self._waiting.remove(log)
            self._read = time.monotonic()
        return max((self._took + PRIOR_SECONDS) / (self._due + PRIOR_SECONDS), 1)
