from probeline.config.figures import Figures
from probeline.figures.gallery import draw_figures
from probeline.job import Job, run


def main(job: Job) -> None:
    draw_figures(job.inputs["table"], job.outputs["folder"], Figures(**job.settings))


run(main)
