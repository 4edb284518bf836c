from probeline.config.figures import Figures
from probeline.figures.exhibit import draw_exhibit
from probeline.job import Job, run
from probeline.store.excerpt import read_excerpt


def main(job: Job) -> None:
    excerpt = read_excerpt([files["table"] for files in job.inputs["tables"]], job.settings["exhibit"])
    draw_exhibit(excerpt, job.settings["exhibit"], job.outputs, Figures(**job.settings["figures"]))


run(main)
