from probeline.job import Job, run
from probeline.report.page import write_report


def main(job: Job) -> None:
    experiments = {name: (files["table"], files["figures"]) for name, files in job.inputs.items()}
    write_report(job.outputs, job.settings["study"], experiments)


run(main)
