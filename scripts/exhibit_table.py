from probeline.job import Job, run
from probeline.report.exhibit import write_exhibit
from probeline.store.excerpt import read_excerpt


def main(job: Job) -> None:
    excerpt = read_excerpt([files["table"] for files in job.inputs["tables"]], job.settings["exhibit"])
    write_exhibit(excerpt, job.settings["exhibit"], job.settings["name"], job.outputs)


run(main)
