"""Write results/<study>/jobs.tsv, which says what each cached file of the study is for."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from probeline.files import digest
from probeline.jobs.graph import Graph
from probeline.store.written import LISTING, is_current, publish

FILE = "jobs.tsv"
ABOUT = ("model", "dataset", "split", "property", "view", "method", "probe_seed")


def _experiments_of(graph: Graph) -> dict[tuple[str, str], list[str]]:
    """Return the experiments whose tables each job serves."""
    served = defaultdict(list)
    for table in (planned for planned in graph.planned.values() if planned.job.rule == "table"):
        reached, waiting = {table.id}, [table]
        while waiting:
            served[(planned := waiting.pop()).id].append(table.name)
            makers = [maker for maker in graph.makers_of(planned.job) if not maker.draft and maker.id not in reached]
            reached |= {maker.id for maker in makers}
            waiting += makers
    return served


def _lines(graph: Graph) -> Iterator[dict[str, str]]:
    experiments = _experiments_of(graph)
    for id, planned in graph.planned.items():
        for file in () if planned.draft else planned.job.outputs:
            for about in graph.uses[id]:
                purpose = {"rule": planned.job.rule, "experiments": " ".join(sorted(experiments[id]))}
                paths = {"file": file.as_posix(), "log": planned.log.as_posix()}
                yield purpose | {column: about.get(column, "") for column in ABOUT} | paths


def write_listing(graph: Graph) -> None:
    lines = list(_lines(graph))
    if is_current(graph.folder, LISTING, key := digest(lines)):
        return
    import pandas as pd  # which takes longer to import than most plans take

    from probeline.store.tsv import write_tsv

    with tempfile.TemporaryDirectory() as draft:
        write_tsv(pd.DataFrame(lines), Path(draft, FILE))
        publish(Path(draft), graph.folder, LISTING, key, [])
