from functools import partial

from probeline.errors import Lacking
from probeline.jobs.devices import choose_device
from probeline.jobs.fit_inputs import probe_rows
from probeline.jobs.fit_jobs import ProbeJob
from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.probes.by_layer import fit_probes
from probeline.probes.cross_validation import cross_validate
from probeline.store.records import Record, write_record


def main(job: ProbeJob) -> None:
    try:
        rows = probe_rows(job)
    except Lacking as cause:
        record = Record({}, {"lacks": str(cause)})  # the table knows whether its experiment can do without
    else:
        fit = partial(
            fit_probes,
            job.method.build,
            layers=rows["train"].dump.resolve(job.layers),
            seed=job.seed,
            device=str(choose_device(job.compute.device)),
            memory_mb=job.compute.memory_mb,
            with_control=not job.random_model,  # nothing reads a control task on the model with random weights
            stacks=job.method.reads == "stack",
        )
        record = cross_validate(fit, rows, job.folds, job.seed) if job.folds else fit(rows)
    write_record(job.output, "probe", record, provenance_of(job))


run(main)
