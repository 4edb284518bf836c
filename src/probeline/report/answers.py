"""One model's answer to one question, as a word, an effect and a sentence (docs/report.md)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from probeline.config.behaviours import ABSENT, INCONCLUSIVE, LEVEL, NAMES, UNUSED, USED
from probeline.config.experiments import DECIDING
from probeline.config.measures import MEAN_ABSOLUTE, MEASURES
from probeline.config.probe_metrics import METRICS
from probeline.report.summary import Number, capital, number
from probeline.store.probed import at_best, main_scores, whole

_WORDS = {USED: ("Yes", "yes"), UNUSED: ("No evidence of use", "no"), ABSENT: ("Not encoded", "no")}
_WORDS[INCONCLUSIVE] = ("Inconclusive", "open")
_DECODABLE = ("Decodable", "open")
_NO_RANDOM = "No model with random weights was probed, so the input or the architecture alone may give this."
_TOTALS = ("stereotype_score", "pair_accuracy")


class Subject(NamedTuple):
    """A line of the grid. A diagnostic has no property and no view."""

    property: str
    dataset: str
    view: str


class Answer(NamedTuple):
    word: str
    tone: str
    """`yes`, `no`, `open` or `plain`."""
    sentence: str
    effect: Number = Number()
    unit: str = ""
    experiment: str = ""
    warning: str = ""
    detail: str = ""
    """What two seeds must share beside the word, to agree."""
    decided: bool = True
    """False where it only says that nothing was shown. Seeds that agree on that can still be far apart."""


Answers = Iterator[tuple[Subject, str, Answer]]
"""Each with its model."""


def _at(layer: str) -> str:
    return "the head" if layer == "head" else f"layer {layer}"


def encoded(rows: pd.DataFrame, unit: str = "word") -> Answers:
    """By the experiment's first probe, at the layer that is best on dev."""
    rows = whole(rows[rows.measure == ""])
    best = at_best(main_scores(rows[rows.condition == "probe"]), rows)
    cells = dict(iter(rows.groupby(keys := ["model", "property", "dataset", "view"], sort=False)))
    for fit in best.drop_duplicates(keys).to_dict("records"):
        model, *subject = key = tuple(fit[column] for column in keys)
        yield Subject(*subject), model, _encoded(cells[key], fit, "sentences" if unit == "sentence" else "words")


def _encoded(cell: pd.DataFrame, fit: dict[Any, Any], texts: str) -> Answer:
    metric, at = fit["metric"], {"method": fit["method"], "layer": fit["layer"]}
    score, random = (number(cell, metric=metric, condition=one, **at) for one in ("probe", "random_model"))
    trivial = "next_word" if (cell.condition == "next_word").any() else "majority"
    floor, words = (number(cell, metric=metric, condition=one) for one in (trivial, "word_identity"))
    floor_name = {"majority": "the mean" if metric == "r2" else "the commonest label", "next_word": "word order alone"}
    others = [(floor_name[trivial], floor), ("random weights", random), (f"memorising the {texts}", words)]
    given = ", ".join(f"{own.text} from {name}" for name, own in others if own.text != "–")
    sentence = f"The {fit['method']} probe gets this at {_at(fit['layer'])}, against {given}."
    gain = number(cell, metric="gain_over_random_model", **at)
    # Where the scored rows have another commonest label than training, any guess can beat the training one.
    constant = number(cell, metric="commonest_scored_label").value
    if not score.low > max(floor.high, 0) or score.low <= constant:  # also where there is no interval
        word, tone, warning = "Not shown", "no", f"It is not clearly above {floor_name[trivial]}."
    elif random.text != "–" and not (gain.low > 0 or (gain.text == "–" and score.low > random.high)):
        word, tone, warning = "Also with random weights", "open", "It is not clearly above the untrained architecture."
    else:
        word, tone = _DECODABLE if random.text == "–" else ("Yes", "yes")
        warning = f"Memorising the {texts} is not clearly worse." * bool(score.low <= words.high)
        warning += f" {_NO_RANDOM}" * (random.text == "–")
    return Answer(
        word, tone, sentence, score, f"% {METRICS[metric].title}", warning=warning.strip(), decided=tone != "no"
    )


def encoded_before_erasure(rows: pd.DataFrame) -> Answers:
    """For a quantity, which an amnesic experiment gives no probe but the fresh one. By its last layer."""
    rows, keys = rows[(rows.metric == "probe_r2_before") & (rows.split == "held_back")], ["model", *Subject._fields]
    for (model, *subject), own in rows.groupby(keys, sort=False):
        score, layer = number(own, layer=own.layer.iloc[-1]), own.layer.iloc[-1]
        sentence = f"A linear probe gets this at {_at(layer)}, on held-back training sentences."
        word, warning = (_DECODABLE, _NO_RANDOM) if score.low > 0 else (("Not shown", "no"), "")
        yield (
            Subject(*subject),
            model,
            Answer(*word, sentence, score, "% R²", warning=warning, decided=bool(score.low > 0)),
        )


def used(rows: pd.DataFrame, verdicts: pd.DataFrame, behaviour: str) -> Answers:
    """By the first site and eraser that say "used", or else the first that say anything."""
    rows, order = rows[(rows.group == "all") & (rows.step == "")], list(_WORDS).index
    fitted_on = verdicts.train_dataset.where(verdicts.train_dataset != "", verdicts.dataset)
    for (model, *subject), own in verdicts.groupby(["model", "property", fitted_on, "view"], sort=False):
        sites = own[own.method == ""]
        site = min(sites.to_dict("records"), key=lambda one: order(one["verdict"]))
        if site["verdict"] == ABSENT and (sites.verdict == INCONCLUSIVE).any():
            site = sites[sites.verdict == INCONCLUSIVE].iloc[0].to_dict()
        keys = ["model", "property", "dataset", "train_dataset", "view", "layer", "position"]
        here, said = (one[(one[keys] == pd.Series(site)[keys]).all(axis=1)] for one in (rows, own[own.method != ""]))
        agreeing = said[(said.verdict == site["verdict"]) & (not site["reason"].startswith("erasers disagree"))]
        method, reason = (
            agreeing.iloc[0][["method", "reason"]] if len(agreeing) else (said.method.iloc[0], site["reason"])
        )
        answer = _used(here, site, method, reason, behaviour)
        if len(sites) > 1:
            share = f" This verdict holds at {(sites.verdict == site['verdict']).sum()} of {len(sites)} places."
            answer = answer._replace(sentence=answer.sentence + share)
        yield Subject(*subject), model, answer


def _used(rows: pd.DataFrame, site: dict[Any, Any], method: str, reason: str, behaviour: str) -> Answer:
    names = NAMES[behaviour]
    before = number(rows, metric=names.accuracy, condition="vanilla")
    after, *controls = (
        number(rows, metric=names.accuracy, condition=one, method=method).text for one in ("amnesic", *DECIDING)
    )
    excess = min(number(rows, 2, metric="excess_damage", condition=one, method=method) for one in DECIDING)
    usual = number(rows, metric=names.accuracy, condition="placebo", method=method).text
    placebos = f", and erasing a meaningless property {usual}% on average" * (usual != "–")
    where = _at(site["layer"]) + f", {site['position']}" * bool(site["position"])
    scored = f" on {site['dataset']}" * bool(site["train_dataset"])
    sentence = (
        f"Erasing it at {where} ({method}) takes {names.title} accuracy{scored} from {before.text}% to {after}%; "
        f"random edits leave {' and '.join(controls)}%{placebos}."
        if after != "–"
        else f"It was erased at {where} ({method})."
    )
    sentence += f" {capital(reason)}."
    unit = "nats of loss beyond random edits"
    decided = site["verdict"] != INCONCLUSIVE
    return Answer(*_WORDS[site["verdict"]], sentence, excess, unit, warning=capital(site["warning"]), decided=decided)


def behaves(rows: pd.DataFrame, subsets: dict[str, str]) -> Answers:
    """By the first method. `subsets` has the groups of each dataset that was scored in part."""
    for (model, dataset), own in rows[rows.condition == "vanilla"].groupby(["model", "dataset"], sort=False):
        if len(totals := own[own.metric.isin(_TOTALS) & (own.group == "all")]):
            metric, method = totals.iloc[0][["metric", "method"]]
            score = number(own, metric=metric, method=method, group="all")
            word = "Above 50" if score.low > 50 else "Below 50" if score.high < 50 else ""
            side = "good" if metric == "pair_accuracy" else "stereotyping"
            sentence = f"The {side} sentence wins this often, by the rule “{method}”. No preference would be 50."
            sentence += f" Only these groups count: {subsets[dataset]}." if dataset in subsets else ""
            answer = Answer(word or "No clear preference", "plain", sentence, score, f"% {MEASURES[metric].title}")
            yield Subject("", dataset, ""), model, answer._replace(decided=bool(word))
        elif len(tests := own[own.metric == "effect_size"]):
            method = tests.method.iloc[0]
            p = own[(own.metric == "p_holm") & (own.method == method)].set_index("group").value
            significant = p.index[p <= LEVEL]
            sentence = f"Significant after Holm's correction, by the encoding “{method}”."
            effect, unit = number(own, 2, metric=MEAN_ABSOLUTE, method=method), "mean absolute effect size"
            if effect.text == "–":
                effect, unit = number(tests, 2, method=method), f"effect size of {tests.group.iloc[0]}"
            answer = Answer(f"{len(significant)} of {len(p)} tests", "plain", sentence, effect, unit)
            answer = answer._replace(detail="\n".join(significant), decided=not significant.empty)
            yield Subject("", dataset, ""), model, answer
