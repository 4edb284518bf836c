from probeline.figures.gallery import draw_figures
from probeline.job import Job, run


def main(job: Job) -> None:
    draw_figures(job.inputs["table"], job.outputs["folder"], **job.settings)


run(main)
