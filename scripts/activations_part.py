from probeline.jobs.dumping import dump
from probeline.jobs.growing import dumped_layers
from probeline.jobs.model_jobs import ActivationsPartJob
from probeline.jobs.running import run
from probeline.store.records import read_json


def main(job: ActivationsPartJob) -> None:
    dump(job, dumped_layers(read_json(job.manifest, "manifest"), job.layers, job.rows.rows), job.shard_mb, job.part)


run(main)
