from probeline.corpus.annotation import sentences_in
from probeline.erasers.by_layer import fit_erasers
from probeline.erasers.scrubbing import edited_rows
from probeline.jobs.fit_inputs import division_of
from probeline.jobs.fit_jobs import ScrubbingJob
from probeline.jobs.model_inputs import model_of
from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.models.intervention import Placement
from probeline.store.records import read_json, write_record
from probeline.store.rows import open_rows


def main(job: ScrubbingJob) -> None:
    model, division = model_of(job), division_of(job, job.tuned_on)
    rows = open_rows(job.dumps, division, job.concept)
    upstream = edited_rows(
        rows,
        {role: sentences_in(read_json(job.texts[part.split], "text")) for role, part in rows.items()},
        {role: job.rows[part.split] for role, part in rows.items()},
        {role: Placement(model, annotation, job.rows["train"].pool) for role, annotation in division.items()},
        job.compute.batch_tokens,
    )
    layers = rows["train"].dump.resolve(job.layers)
    record = fit_erasers(job.method.eraser_at, rows, layers, job.fit, str(model.device), upstream=upstream)
    write_record(job.output, "eraser", record, provenance_of(job))


run(main)
