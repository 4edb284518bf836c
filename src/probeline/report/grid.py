"""The grid that opens the report: for each property and model, is it encoded, used and stable?"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from probeline.exhibits.answers import BEHAVES, ENCODED, IS_USED, STABLE, Answer, Answers, Subject
from probeline.kinds.parts import part_of
from probeline.kinds.reliability.report.claims import Finding
from probeline.kinds.reliability.spread import Spread
from probeline.kinds.shared.probed import MAIN
from probeline.stats.family import FEW_SEEDS
from probeline.stats.scales import MEASURES
from probeline.store.table import Table, final_models
from probeline.store.weights import repeated_seeds

_BY_PLACE = "Layers are numbered by their place in the file, not the model."
_UNASKED = {
    ENCODED: Answer("Not asked", "none", "No probe was fitted."),
    IS_USED: Answer("Not asked", "none", "That takes an eraser and a behaviour, in an amnesic experiment."),
}
AnswersOfRuns = dict[tuple[str, str], dict[str, list[Answer]]]
"""The answer of each probe seed, by question and experiment, and then by model."""


class Grid(NamedTuple):
    families: list[str]
    lines: dict[Subject, dict[str, dict[str, list[Answer]]]]
    """By family and question: one answer for each experiment that asks it."""


def grid_of(tables: Mapping[str, Table], paths: Mapping[str, Path]) -> Grid:
    cells: dict[Subject, dict[str, AnswersOfRuns]] = defaultdict(lambda: defaultdict(lambda: defaultdict(dict)))
    for name, table in tables.items():
        families, repeated = final_models(table.provenance), repeated_seeds(table.provenance["models"])
        for question, answers in _answers(table, paths[name]):
            for subject, model, answer in answers:
                if model in families and model not in repeated:
                    if table.provenance["models"][model].get("layers_by_place"):
                        answer = answer._replace(sentence=f"{answer.sentence} {_BY_PLACE}")
                    by_model = cells[subject][families[model]][question, name]
                    by_model.setdefault(model, []).append(answer._replace(experiment=name))
    kinds = {name: table.provenance["experiment"]["kind"] for name, table in tables.items()}
    spreads = {name: Spread(table) for name, table in tables.items() if kinds[name] == "reliability"}
    lines: dict[Subject, dict[str, dict[str, list[Answer]]]] = defaultdict(dict)
    for subject, by_family in cells.items():
        for family, runs in by_family.items():
            if any(kinds[name] == "probe" for _, name in runs):  # an amnesic experiment's probe has fewer baselines
                runs = {
                    key: run_answers
                    for key, run_answers in runs.items()
                    if key[0] != ENCODED or kinds[key[1]] == "probe"
                }
            lines[subject][family] = {
                question: [_of_seeds(run_answers) for (asked, _), run_answers in runs.items() if asked == question]
                or [_UNASKED[question]]
                for question in ((ENCODED, IS_USED) if subject.property else (BEHAVES,))
            } | {STABLE: [_stable(runs, list(_spread(spreads, subject, family)))]}
    return Grid(list(dict.fromkeys(family for by_family in cells.values() for family in by_family)), dict(lines))


def in_brief(grid: Grid) -> Iterator[dict[str, object]]:
    """Yield each cell's subject, and the words that answer the questions which the study asks of it."""
    for subject, by_family in grid.lines.items():
        for family, cell in by_family.items():
            where = f"{family} on {subject.dataset}{', masked' * (subject.view == 'masked')}"
            words = {
                question: " / ".join(dict.fromkeys(answer.word for answer in answers))
                for question, answers in cell.items()
                if answers != [_UNASKED.get(question)]
            }
            yield {"subject": f"{subject.property} in {where}" if subject.property else where, "words": words}


def _answers(table: Table, path: Path) -> Iterator[tuple[str, Answers]]:
    """Give the answers of each probe seed in turn."""
    report = part_of(table.provenance["experiment"]["kind"], "report")
    for probe_seed in [seed for seed in table.rows.probe_seed.unique() if seed] or [""]:
        yield from report.answers(table, path, probe_seed)


def _of_seeds(answers: dict[str, list[Answer]]) -> Answer:
    """The first run's, with what the others say."""
    model, (first, *_) = next(iter(answers.items()))
    words = Counter(answer.word for repeats in answers.values() for answer in repeats)
    if len(answers) > 1:
        first = first._replace(sentence=f"{first.sentence} The numbers are those of {model}.")
    if len(words) == 1:
        return first
    said = ", ".join(f"“{word}” ({count})" for word, count in words.most_common())
    return first._replace(word="Depends on the seed", tone="open", warning=f"The runs say {said}.")


def _spread(spreads: dict[str, Spread], subject: Subject, family: str) -> Iterator[tuple[str, Finding]]:
    """The headlines about a cell, those on its use first."""
    for measure in ("excess_damage", *MAIN, "stereotype_score", "pair_accuracy", "effect_size"):
        for name, spread in spreads.items():
            for headline in spread.headlines.to_dict("records"):
                about = Subject(
                    headline["property"], headline["train_dataset"] or headline["dataset"], headline["view"]
                )
                if (headline["model"], about, headline["measure"]) == (family, subject, measure):
                    yield name, Finding(spread, headline)


def _supports(result: Finding, said: dict[tuple[str, str], list[Answer]]) -> bool:
    """False if the reliability experiment forbids the claim that a diagnostic's single runs make."""
    answers = said.get((BEHAVES, result.quantity["experiment"]))
    claimed = ["all", *answers[0].detail.splitlines()] if answers else []
    return result.quantity["group"] not in claimed or result.has_direction


def _stable(runs: AnswersOfRuns, results: list[tuple[str, Finding]]) -> Answer:
    """Whether the answers beside it are the same for every training seed and every probe seed."""
    name, result = results[0] if results else ("", None)
    seeds = min(map(len, runs.values()))
    said = {key: [answer for repeats in answers.values() for answer in repeats] for key, answers in runs.items()}
    if differing := [
        key for key, answers in said.items() if len({(repeat.word, repeat.detail) for repeat in answers}) > 1
    ]:
        asked = " and ".join(dict.fromkeys(f"“{question}”" for question, _ in differing))
        answer = Answer("No", "no", f"The {len(said[differing[0]])} runs differ on {asked}")
    elif seeds == 1:
        return Answer("Untested", "none", "One training seed: this holds for that checkpoint only.", experiment=name)
    elif not all(answers[0].decided for answers in said.values()):
        answer = Answer("Open", "open", f"The {seeds} seeds agree, but on an answer that is inconclusive.")
    elif seeds < FEW_SEEDS:
        answer = Answer("Too few seeds", "open", f"The {seeds} seeds agree, but so few bound little.")
    elif not all(_supports(found, said) for _, found in results):
        answer = Answer(
            "Open", "open", f"The {seeds} seeds agree, but their mean is not shown to differ from no effect."
        )
    else:
        answer = Answer("Yes", "yes", f"All {seeds} seeds give the same answers.")
    if result is None:
        return answer._replace(
            experiment=next(iter(runs))[1], warning="An experiment of kind reliability would say more."
        )
    sd, title = result.value("sd"), MEASURES[result.quantity["measure"]].title
    more = "" if np.isnan(sd) else f" The seeds' SD in {result.quantity['name']} is {result.text(sd)}."
    unit = f"{title}, over seeds and items"
    return answer._replace(sentence=answer.sentence + more, effect=result.number("mean"), unit=unit, experiment=name)
