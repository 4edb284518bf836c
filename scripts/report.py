from probeline.jobs.running import run
from probeline.report.page import write_report
from probeline.study.appearance import ReportJob


def main(job: ReportJob) -> None:
    experiments = {name: (table, job.figures[name]) for name, table in job.tables.items()}
    write_report(job.name, job.appearance, experiments, *job.outputs)


run(main)
