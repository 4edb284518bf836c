from probeline.figures.gallery import draw_figures
from probeline.job import Job, run
from probeline.store.table import read_table


def main(job: Job) -> None:
    draw_figures(read_table(job.inputs["table"]), job.outputs["folder"], **job.settings)


run(main)
