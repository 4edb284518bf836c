"""How far a run has come, by the work that its jobs are expected to take."""

from collections.abc import Mapping

PRIOR_SECONDS = 30  # the estimates are trusted as much as this long a measurement
MOST_OF_A_JOB = 0.95


class Tally:
    """Jobs are known by their numbers. Times are in seconds from the start of the run."""

    def __init__(self, threads: Mapping[int, int], cores: int) -> None:
        self._threads, self._cores = threads, cores
        self.expected = dict.fromkeys(threads, 1.0)
        """The seconds that each job should take. They get better once the data and the models are there."""
        self.running: dict[int, float] = {}
        self._took: dict[int, float] = {}
        self._shown = 0.0

    @property
    def unfinished(self) -> list[int]:
        return [job for job in self._threads if job not in self._took]

    def start(self, job: int, now: float) -> None:
        self.running[job] = now

    def finish(self, job: int, now: float) -> None:
        self._took[job] = now - self.running.pop(job, now)

    def _work(self, now: float) -> tuple[float, float]:
        """Return the work that is done and all of it, in expected seconds of one core."""
        took, due = (sum(seconds[job] for job in self._took) + PRIOR_SECONDS for seconds in (self._took, self.expected))
        work = {job: seconds * self._threads[job] for job, seconds in self.expected.items()}
        done = sum(work[job] for job in self._took)
        for job, began in self.running.items():
            done += work[job] * min((now - began) * due / took / self.expected[job], MOST_OF_A_JOB)
        return done, sum(work.values())

    def share(self, now: float) -> float:
        """The share of the work that is done. It never goes down."""
        done, total = self._work(now)
        self._shown = max(self._shown, done / total)
        return self._shown

    def seconds_left(self, now: float) -> float:
        done, total = self._work(now)
        return (total - done) * (now + PRIOR_SECONDS) / (done + PRIOR_SECONDS * self._cores)
