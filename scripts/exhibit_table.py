from probeline.jobs.running import run
from probeline.kinds.amnesic.excerpt import read_excerpt
from probeline.kinds.amnesic.exhibits.jobs import ExhibitTableJob
from probeline.kinds.amnesic.exhibits.table import write_exhibit


def main(job: ExhibitTableJob) -> None:
    write_exhibit(read_excerpt(job.tables, job.exhibit), job.exhibit, job.name, *job.outputs)


run(main)
