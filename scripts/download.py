from probeline.corpus.download import download
from probeline.jobs.data_jobs import DownloadJob
from probeline.jobs.running import run


def main(job: DownloadJob) -> None:
    download(job.url, job.sha256, job.output)


run(main)
