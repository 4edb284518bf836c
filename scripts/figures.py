from probeline.exhibits.gallery import draw_figures
from probeline.jobs.running import run
from probeline.kinds.parts import part_of
from probeline.kinds.shared.jobs import FiguresJob


def main(job: FiguresJob) -> None:
    draw_figures(job.table, job.output, job.figures, part_of(job.kind, "figures").plots)


run(main)
