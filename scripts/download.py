from probeline.corpus.download import download
from probeline.job import Job, run


def main(job: Job) -> None:
    download(job.settings["url"], job.settings["sha256"], job.outputs["file"])


run(main)
