"""Whether a property is used, as the grid that opens the report says it."""

import math
from functools import partial

import pandas as pd

from probeline.behaviours.settings import BehaviourMethod
from probeline.erasers.settings import DECIDING
from probeline.exhibits.answers import Answer, Answers, Subject
from probeline.exhibits.names import shown
from probeline.exhibits.prose import all_of, capital
from probeline.exhibits.summary import Number, alike, number
from probeline.kinds.shared.decided import of_runs, sd_of
from probeline.kinds.shared.encoded import DECODABLE, NO_RANDOM
from probeline.kinds.shared.verdicts import ABSENT, INCONCLUSIVE, UNUSED, USED
from probeline.sites import Site
from probeline.store.table import fitted_on

_WORDS = {USED: ("Yes", "yes"), UNUSED: ("No evidence of use", "no"), ABSENT: ("Not encoded", "no")}
_WORDS[INCONCLUSIVE] = ("Inconclusive", "open")
_SUBJECT = ["model", "property", "dataset", "train_dataset", "view"]
_PLACE = ["layer", "position", "method"]


def _title_of(layers: str) -> str:
    """Scrubbing joins its layers with a plus sign."""
    return f"layer {layers}" if "+" in layers else Site.parse(layers).title


def encoded_before_erasure(rows: pd.DataFrame) -> Answers:
    """Answer whether a continuous property is encoded, from the fresh probe at the last layer that has one.

    An amnesic experiment fits no other probe for such a property.
    """
    rows, keys = (
        rows[(rows.metric == "probe_r2_before") & (rows.split == "held_back")],
        ["model", "property", "dataset", "view"],
    )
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
    """Answer whether each property is used, from the strongest erasure among those with the most telling verdict.

    For a family, `rows` are its means, and `verdicts` are those of all its runs, each named in a column `run`.
    """
    rows, order = rows[(rows.group == "all") & (rows.step == "")], list(_WORDS).index
    for (model, *subject), lines in verdicts.groupby(["model", "property", fitted_on(verdicts), "view"], sort=False):
        sites, erasers = lines[lines.method == ""], lines[lines.method != ""]
        verdict = min(sites.verdict, key=order)
        verdict = INCONCLUSIVE if verdict == ABSENT and (sites.verdict == INCONCLUSIVE).any() else verdict
        here, agreeing = alike(rows, lines.iloc[0], _SUBJECT), sites[sites.verdict == verdict]
        run = [key for key in ("run", "probe_seed") if key in lines]
        candidates = erasers.merge(
            agreeing[[*run, "layer", "position", "reason"]], on=[*run, "layer", "position"], suffixes=("", "_of_site")
        )
        disagree = candidates.reason_of_site.str.startswith("erasers disagree")
        candidates = candidates.assign(reason=candidates.reason_of_site.where(disagree, candidates.reason))
        candidates = candidates[disagree | (candidates.verdict == verdict)]
        repeats = max((part for _, part in candidates.groupby(_PLACE, sort=False)), key=partial(_strength, here))
        answer, first = _used(here, repeats.iloc[0], behaviour), repeats.iloc[0]
        if (runs := len(lines[run].drop_duplicates()) if "run" in lines else 1) > 1:
            said = f" The verdict there is “{verdict}” in {len(repeats)} of {runs} runs. "
            said += f"For {shown('model', first.run)}: {first.reason}."
        else:
            said = f" {capital(first.reason)}." + f" This verdict holds at {len(agreeing)} of {len(sites)} places." * (
                len(sites) > 1
            )
        word, tone = _WORDS[verdict]
        answer = answer._replace(word=word, tone=tone, sentence=answer.sentence + said, decided=verdict != INCONCLUSIVE)
        yield Subject(*subject), model, answer


def _excess(rows: pd.DataFrame, erasure: pd.Series) -> pd.DataFrame:
    """The row of the erasure's damage beyond the more harmful random edit, if it has one."""
    found = alike(rows[(rows.metric == "excess_damage") & rows.condition.isin(DECIDING)], erasure, _PLACE)
    return found.nsmallest(1, "value")


def _strength(rows: pd.DataFrame, repeats: pd.DataFrame) -> tuple[int, float]:
    return len(repeats), max(_excess(rows, repeats.iloc[0]).value, default=-math.inf)


def _used(rows: pd.DataFrame, erasure: pd.Series, behaviour: BehaviourMethod) -> Answer:
    """The sentence and the effect of one erasure."""
    site, method = alike(rows, erasure, ["layer", "position"]), shown("method", erasure.method)
    before = number(site, metric=behaviour.accuracy, condition="vanilla").text
    after, usual, *controls = (
        number(site, metric=behaviour.accuracy, condition=condition, method=erasure.method).text
        for condition in ("amnesic", "placebo", *DECIDING)
    )
    placebos = f", and erasing a meaningless property {usual}% on average" * (usual != "–")
    where = _title_of(erasure.layer) + f", {shown('position', erasure.position)}" * bool(erasure.position)
    scored = f" on {shown('dataset', erasure.dataset)}" * bool(erasure.train_dataset)
    sentence = (
        f"Erasing it at {where} ({method}) takes {behaviour.description} accuracy{scored} from {before}% to {after}%; "
        f"random edits leave {' and '.join(controls)}%{placebos}."
        if after != "–"
        else f"It was erased at {where} ({method})."
    )
    answer = Answer("", "", sentence, unit="nats of loss beyond random edits", warning=capital(erasure.warning))
    for _, excess in _excess(rows, erasure).iterrows():
        among = int(excess.get("among", 1))
        sentence += (
            of_runs(excess)
            + f" It is the strongest with this verdict, so its interval holds for {all_of(among, 'erasures')} at once."
            * (among > 1)
        )
        answer = answer._replace(
            sentence=sentence, effect=Number(excess.value, excess.ci_low, excess.ci_high, 2), sd=sd_of(excess)
        )
    return answer
