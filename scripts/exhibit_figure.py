from probeline.jobs.running import run
from probeline.kinds.amnesic.excerpt import read_excerpt
from probeline.kinds.amnesic.exhibits.figure import draw_exhibit
from probeline.kinds.amnesic.exhibits.jobs import ExhibitFigureJob


def main(job: ExhibitFigureJob) -> None:
    draw_exhibit(read_excerpt(job.tables, job.exhibit), job.exhibit, job.figures, *job.outputs)


run(main)
