from probeline.corpus.items import read_items
from probeline.job import Job, run
from probeline.store.records import write_json


def main(job: Job) -> None:
    files, checksum = job.data_files()
    items = read_items(files, **job.settings["reading"])
    content = {"sha256": checksum, "provenance": job.provenance, "items": items}
    write_json(job.outputs["items"], "items", content, indent=None)


run(main)
