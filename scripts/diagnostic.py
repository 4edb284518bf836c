from probeline.jobs.model_inputs import model_of
from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.kinds.diagnostic.jobs import DiagnosticJob
from probeline.kinds.diagnostic.steps import diagnose, seen_items
from probeline.store.divided import texts_in
from probeline.store.records import read_json, read_record, write_record


def main(job: DiagnosticJob) -> None:
    manifest, items = read_json(job.manifest, "manifest"), read_json(job.item_file, "items")["items"]
    eraser = read_record(job.eraser, "eraser") if job.eraser else None
    record = diagnose(model_of(job), manifest, items, job.scoring, eraser, job.compute.batch_tokens)
    if job.seen:
        record.arrays["seen_items"] = seen_items(items, texts_in(job.seen))
    write_record(job.output, "scores", record, provenance_of(job))


run(main)
