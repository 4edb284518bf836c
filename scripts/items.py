from probeline.corpus.items import read_items
from probeline.errors import remarks
from probeline.jobs.data_inputs import files_of
from probeline.jobs.data_jobs import ItemsJob
from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.store.records import write_json


def main(job: ItemsJob) -> None:
    files, origin = files_of(job)
    with remarks() as said:
        items = read_items(files, job.reader, job.options, job.split_by, job.encoding)
    content = {**origin, "remarks": said, "provenance": provenance_of(job), "items": items}
    write_json(job.output, "items", content, indent=None)


run(main)
