from probeline.exhibits.jobs import ExhibitFigureJob
from probeline.jobs.running import run
from probeline.report.exhibits import make_exhibit


def main(job: ExhibitFigureJob) -> None:
    make_exhibit(job.tables, job.exhibit, job.figures, job.outputs[0])


run(main)
