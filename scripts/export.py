from probeline.corpus.hugging_face import export
from probeline.jobs.data_jobs import ExportJob
from probeline.jobs.running import run


def main(job: ExportJob) -> None:
    export(job.path, job.subset, job.revision, job.splits, job.output)


run(main)
