"""The `compute:` section of a study."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from probeline.settings.section import Section

DEVICE_NAMES = r"^(auto|cpu|cuda(:\d+)?)$"


class Compute(Section):
    """How to compute. Changing it reruns nothing."""

    device: str = Field(default="auto", pattern=DEVICE_NAMES)
    """`auto` (CUDA when there is one), `cpu`, `cuda` or `cuda:N`."""
    threads: Annotated[int, Field(gt=0, le=4096)] | None = None
    """Threads for each heavy job. By default all that `--cores` gives, so such jobs run one at a time."""
    batch_tokens: PositiveInt | None = None
    """Tokens in a batch, with padding: by default 1,024 on a CPU and 16,384 on a GPU. Halved if memory runs out."""
    memory_mb: PositiveFloat = 4096
    """For a job's activations. Beyond it, [fits read them from disk](running.md#memory) on every pass."""
    weights_mb: PositiveFloat | None = None
    """For [a model's weights](models.md#large-models) on each device. By default it is 80% of what is free."""
    job_tokens: PositiveInt | None = None
    """Spread a dump over jobs of about this many tokens: by default 1,000,000 on a cluster, and elsewhere never."""
    shard_mb: PositiveFloat = 128
    """The size of a dump's files, at most a quarter of `memory_mb`. An extraction resumes after a whole one."""
    checkpoint_minutes: float = Field(default=5, ge=0)
    """How often a training saves its state, from which it goes on if it is killed."""
    start_minutes: int = Field(default=5, ge=0, le=24 * 60)
    """On a cluster, the time that a job asks for beyond its estimate, for a node to start Python and read its files."""
    keep_free_gb: float = Field(default=0.5, ge=0)
    """Disk space that dumps must leave free."""

    @property
    def largest_shard_mb(self) -> float:
        return min(self.shard_mb, self.memory_mb / 4)  # one shard is computed while another is converted and written
