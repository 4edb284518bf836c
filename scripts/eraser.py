from probeline.erasers.by_layer import fit_erasers, untested_edits
from probeline.jobs.devices import choose_device
from probeline.jobs.fit_inputs import division_of
from probeline.jobs.fit_jobs import EraserJob
from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.store.records import write_record
from probeline.store.rows import open_rows


def main(job: EraserJob) -> None:
    rows, device = (
        open_rows(job.dumps, division_of(job, job.tuned_on), job.concept),
        str(choose_device(job.compute.device)),
    )
    layers = rows["train"].dump.resolve(job.layers)
    if job.concept.property:
        record = fit_erasers(job.method.eraser_at, rows, layers, job.fit, device, job.compute.memory_mb)
    else:
        record = untested_edits(job.method.eraser_at, rows, layers)
    write_record(job.output, "eraser", record, provenance_of(job))


run(main)
