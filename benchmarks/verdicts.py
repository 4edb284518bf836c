"""How often the verdict of use is wrong, on real networks whose truth is known (docs/validation.md#calibration)."""

import os
import pickle
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from inputs import KEPT
from threadpoolctl import threadpool_limits
from verdict_cases import LEAST, PARTS, Case

from probeline.files import slug
from probeline.kinds.amnesic.verdict.evidence import Effect, Evidence
from probeline.kinds.amnesic.verdict.reasons import obstacles
from probeline.kinds.amnesic.verdict.rule import judge
from probeline.kinds.amnesic.verdict.thresholds import LEAST_EFFECTS
from probeline.kinds.shared.verdicts import USED
from probeline.stats.intervals import Bootstrap

EXPERIMENTS, CELLS = 400, 12
TITLES = {"words": "meaningless, of words", "sentences": "meaningless, of sentences", "unreadable": "unreadable"}
Rule = Callable[[Sequence[Evidence]], list[bool]]


def _measured(part: tuple[Any, ...]) -> list[Case]:
    """Kept on disk, so that an interrupted run goes on and another rule can be tried. Delete them to start anew."""
    function, *arguments = part
    file = KEPT / "verdicts" / f"{slug(' '.join(map(str, [function.__name__, *arguments])))}.pickle"
    if not file.exists():
        torch.set_num_threads(1)
        with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
            cases = list(function(*arguments, Path(folder)))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(cases))
    return pickle.loads(file.read_bytes())


def whole_rule(evidence: Sequence[Evidence]) -> list[bool]:
    apart = [erasure._replace(key=erasure.key | {"property": str(number)}) for number, erasure in enumerate(evidence)]
    return [line["verdict"] == USED for line in judge(apart, LEAST) if line["method"]]


def random_controls_alone(evidence: Sequence[Evidence]) -> list[bool]:
    """The same rule, with placebos that do no harm at all."""
    harmless = {scale: np.r_[1e6, np.zeros(19)] for scale in LEAST_EFFECTS}
    return whole_rule(
        [erasure._replace(effect=erasure.effect and erasure.effect._replace(placebos=harmless)) for erasure in evidence]
    )


def placebos_alone(evidence: Sequence[Evidence]) -> list[bool]:
    """The same rule, with the random controls always beaten, as they may be once enough text is scored."""

    def beaten(effect: Effect) -> Effect:
        excess = {
            scale: {name: contrast._replace(value=1e6) for name, contrast in controls.items()}
            for scale, controls in effect.excess.items()
        }
        return effect._replace(excess=excess)

    return whole_rule([erasure._replace(effect=erasure.effect and beaten(erasure.effect)) for erasure in evidence])


def _share(used: Sequence[bool], groups: Sequence[str]) -> str:
    """With a 95% interval that resamples the groups."""
    share = Bootstrap(np.array(groups), 0).mean(100.0 * np.array(used), 0, 100)
    return f"{sum(used)} of {len(used)}, {share.value:.1f}% ({share.low:.1f} to {share.high:.1f})"


def _companions(cases: Sequence[Case], count: int, draws: np.random.Generator) -> list[Evidence]:
    """One cell from each of so many groups. Cells that share their placebos would correct each other for nothing."""
    groups = draws.permutation(sorted({(case.truth, case.group) for case in cases}))[:count]
    members = ([case for case in cases if (case.truth, case.group) == tuple(group)] for group in groups)
    return [cells[draws.integers(len(cells))].evidence for cells in members]


def _lines(cases: Sequence[Case], rule: Rule) -> dict[str, str]:
    null, draws, lines = [case for case in cases if case.truth != "certain"], np.random.default_rng(0), {}
    for truth, title in TITLES.items():
        chosen = [case for case in null if case.truth == truth]
        lines[f"{title}, singly"] = _share(
            [rule([case.evidence])[0] for case in chosen], [case.group for case in chosen]
        )
    any_used = [any(rule(_companions(null, CELLS, draws))) for _ in range(EXPERIMENTS)]
    lines[f"experiments of {CELLS} such cells, any"] = f"{np.mean(any_used):.1%}"
    chosen = [case for case in cases if case.truth == "certain"]
    found = [rule([case.evidence, *_companions(null, CELLS - 1, draws)])[0] for case in chosen]
    lines[f"certain, among {CELLS - 1} such cells"] = _share(found, [case.group for case in chosen])
    return lines | {"missed": "; ".join(case.name for case, used in zip(chosen, found, strict=True) if not used)}


def main() -> None:
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        every = [case for cases in pool.map(_measured, PARTS) for case in cases]
    cases = [case for case in every if case.truth == "certain" or not any(obstacles(case.evidence, LEAST))]
    print(f'{len(every) - len(cases)} of {len(every)} cells are left out, since no damage could make them "used".')
    for title, chosen in (("all cells", cases), ("held out", [case for case in cases if case.held_out])):
        print(
            f'\n| "used": {title} | the rule | random controls alone | placebos alone |', "| --- " * 4 + "|", sep="\n"
        )
        columns = [_lines(chosen, rule) for rule in (whole_rule, random_controls_alone, placebos_alone)]
        print(*(f"| {name} | {' | '.join(lines[name] for lines in columns)} |" for name in columns[0]), sep="\n")


if __name__ == "__main__":
    main()
