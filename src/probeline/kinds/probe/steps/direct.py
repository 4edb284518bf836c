"""Take a measure that needs no probe."""

from functools import partial
from typing import Any

from probeline.errors import Lacking
from probeline.jobs.devices import choose_device
from probeline.jobs.fit_inputs import division_of, with_share
from probeline.kinds.probe.findings import pack
from probeline.kinds.probe.jobs import RowsMeasureJob
from probeline.kinds.probe.steps.measure import take
from probeline.kinds.shared.cell import Cell
from probeline.measures.direct import OfRows
from probeline.measures.trial import RowsTrial
from probeline.store.records import Record
from probeline.store.rows import counts_of
from probeline.store.spans import rows_by_role


def take_direct(job: RowsMeasureJob, kind: type[RowsTrial] = RowsTrial, **more: Any) -> Record:
    """`more` are the further fields of this `kind` of trial."""
    try:
        rows = rows_by_role(job.dumps, division_of(job, job.tuned_on), job.concept)
        rows = with_share(rows, job.train_share, job.seed)
    except Lacking as cause:  # the table says so, or passes over the dataset in a transfer matrix
        return Record({}, {"lacks": str(cause)})
    measure, device = job.measure, str(choose_device(job.compute.device))
    assert isinstance(measure, OfRows)
    trial = kind(rows, seed=job.seed, device=device, memory_mb=job.compute.memory_mb, **more)
    cell, function = Cell({}, job.study_seed, counts=counts_of(rows)), partial(measure.resolve(), **measure.arguments)
    condition = "random_model" if job.random_model else "probe"
    take(cell, function, trial, rows["train"].dump.resolve(job.layers), condition, metrics=measure.metrics)
    return pack(cell)
