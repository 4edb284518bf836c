import sys

from probeline.jobs.running import run
from probeline.kinds.parts import part_of
from probeline.kinds.shared.jobs import TableJob
from probeline.store.table import Tabulated, write_table


def main(job: TableJob) -> None:
    result: Tabulated = part_of(job.experiment.kind, "table").tabulate(job)
    write_table(job.outputs[0], *result)
    for note in result.table.provenance["notes"]:
        if note.startswith("warning:"):
            print(note, file=sys.stderr)


run(main)
