"""Whether a property is used, as the grid that opens the report says it."""

from typing import Any

import pandas as pd

from probeline.behaviours.settings import BehaviourMethod
from probeline.erasers.settings import DECIDING
from probeline.exhibits.answers import Answer, Answers, Subject
from probeline.exhibits.summary import capital, number
from probeline.kinds.shared.encoded import DECODABLE, NO_RANDOM
from probeline.kinds.shared.verdicts import ABSENT, INCONCLUSIVE, UNUSED, USED
from probeline.sites import Site

_WORDS = {USED: ("Yes", "yes"), UNUSED: ("No evidence of use", "no"), ABSENT: ("Not encoded", "no")}
_WORDS[INCONCLUSIVE] = ("Inconclusive", "open")


def _title_of(layers: str) -> str:
    """Scrubbing joins its layers with a plus sign."""
    return f"layer {layers}" if "+" in layers else Site.parse(layers).title


def encoded_before_erasure(rows: pd.DataFrame) -> Answers:
    """Answer whether a continuous property is encoded, from the fresh probe at the last layer that has one.

    An amnesic experiment fits no other probe for such a property.
    """
    rows, keys = rows[(rows.metric == "probe_r2_before") & (rows.split == "held_back")], ["model", *Subject._fields]
    for (model, *subject), subject_rows in rows.groupby(keys, sort=False):
        score, layer = number(subject_rows, layer=subject_rows.layer.iloc[-1]), subject_rows.layer.iloc[-1]
        sentence = f"A linear probe gets this at {_title_of(layer)}, on held-back training sentences."
        word, warning = (DECODABLE, NO_RANDOM) if score.low > 0 else (("Not shown", "no"), "")
        yield (
            Subject(*subject),
            model,
            Answer(*word, sentence, score, "% R²", warning=warning, decided=bool(score.low > 0)),
        )


def used(rows: pd.DataFrame, verdicts: pd.DataFrame, behaviour: BehaviourMethod) -> Answers:
    """Answer whether each property is used.

    The answer comes from the first site and eraser that say "used", or else from the first that say anything.
    """
    rows, order = rows[(rows.group == "all") & (rows.step == "")], list(_WORDS).index
    fitted_on = verdicts.train_dataset.where(verdicts.train_dataset != "", verdicts.dataset)
    for (model, *subject), subject_verdicts in verdicts.groupby(["model", "property", fitted_on, "view"], sort=False):
        sites = subject_verdicts[subject_verdicts.method == ""]
        site = min(sites.to_dict("records"), key=lambda line: order(line["verdict"]))
        if site["verdict"] == ABSENT and (sites.verdict == INCONCLUSIVE).any():
            site = sites[sites.verdict == INCONCLUSIVE].iloc[0].to_dict()
        keys = ["model", "property", "dataset", "train_dataset", "view", "layer", "position"]
        here, said = (
            frame[(frame[keys] == pd.Series(site)[keys]).all(axis=1)]
            for frame in (rows, subject_verdicts[subject_verdicts.method != ""])
        )
        agreeing = said[(said.verdict == site["verdict"]) & (not site["reason"].startswith("erasers disagree"))]
        method, reason = (
            agreeing.iloc[0][["method", "reason"]] if len(agreeing) else (said.method.iloc[0], site["reason"])
        )
        answer = _used(here, site, method, reason, behaviour)
        if len(sites) > 1:
            share = f" This verdict holds at {(sites.verdict == site['verdict']).sum()} of {len(sites)} places."
            answer = answer._replace(sentence=answer.sentence + share)
        yield Subject(*subject), model, answer


def _used(rows: pd.DataFrame, site: dict[Any, Any], method: str, reason: str, behaviour: BehaviourMethod) -> Answer:
    before = number(rows, metric=behaviour.accuracy, condition="vanilla")
    after, *controls = (
        number(rows, metric=behaviour.accuracy, condition=condition, method=method).text
        for condition in ("amnesic", *DECIDING)
    )
    excess = min(number(rows, 2, metric="excess_damage", condition=condition, method=method) for condition in DECIDING)
    usual = number(rows, metric=behaviour.accuracy, condition="placebo", method=method).text
    placebos = f", and erasing a meaningless property {usual}% on average" * (usual != "–")
    where = _title_of(site["layer"]) + f", {site['position']}" * bool(site["position"])
    scored = f" on {site['dataset']}" * bool(site["train_dataset"])
    sentence = (
        f"Erasing it at {where} ({method}) takes {behaviour.description} accuracy{scored} "
        f"from {before.text}% to {after}%; "
        f"random edits leave {' and '.join(controls)}%{placebos}."
        if after != "–"
        else f"It was erased at {where} ({method})."
    )
    sentence += f" {capital(reason)}."
    unit = "nats of loss beyond random edits"
    decided = site["verdict"] != INCONCLUSIVE
    return Answer(*_WORDS[site["verdict"]], sentence, excess, unit, warning=capital(site["warning"]), decided=decided)
