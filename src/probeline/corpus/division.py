"""Which sentences a fit is trained on, tuned on and scored on (docs/concepts.md, "Which rows are scored").

A division holds an annotation for each of the roles "train", "dev" and "scored". Its `split` says where its sentences
are from, and its `left_out` lists those that do not serve in this role.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from probeline.corpus.annotation import Annotation, Overlap
from probeline.corpus.labels import word_labels
from probeline.corpus.shares import FOLDED
from probeline.corpus.units import text_id
from probeline.errors import ProbelineError
from probeline.seeds import generator

Division = dict[str, Annotation]

Counts = dict[str, Any]
"""What there is to report of the size of one split, as a table's provenance stores it."""
LEAST_UNITS = 10  # that must remain of a split which has lost most of its sentences
TUNING_ONE_IN = 10
NO_TEXTS = np.zeros(0, np.int64)


def texts_of(annotation: Annotation) -> np.ndarray:
    """The `text_id` of each sentence. A labels file without them has only the words to go by."""
    return np.array(annotation.get("texts") or [text_id("".join(words)) for words in annotation["words"]], np.int64)


def unseen(texts: np.ndarray, units: np.ndarray, seen: np.ndarray = NO_TEXTS) -> np.ndarray:
    """Whether each row may be scored: its text is not among those `seen`, and no earlier unit has it.

    A text that two groups share would tie them together, where folds and intervals take them to be independent.
    """
    _, first, text = np.unique(texts, return_index=True, return_inverse=True)
    return ~np.isin(texts, seen) & (units == units[first][text])


def too_few(units: np.ndarray, kept: np.ndarray) -> bool:
    """Whether most rows are gone, and so few units remain that they cannot stand for the others."""
    return kept.mean() < 0.5 and len(np.unique(units[kept])) < LEAST_UNITS


def places(units: np.ndarray, seed: int, purpose: str) -> np.ndarray:
    """Each row's place in a seeded order of the units, from 0 to 1."""
    names, unit = np.unique(units, return_inverse=True)
    return ((generator(seed, purpose).permutation(len(names)) + 0.5) / len(names))[unit]


def in_share(units: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Whether each row is in a seeded share of the units, which holds one at least."""
    order = places(units, seed, "training sample")
    return order <= max(share, order.min())


def without_tuned(train: Annotation, tuned_on: np.ndarray) -> Annotation:
    """The training sentences whose labels the model has not learned by heart."""
    kept = ~np.isin(texts_of(train), tuned_on)
    if too_few(_units(train), kept):
        raise ProbelineError(
            "`mdl`, `direct_probe` and the test of an erasure score training sentences, and the model was "
            f"fine-tuned on {(~kept).sum():,} of these {len(kept):,}. Fine-tune it on other text, or leave it out of "
            "this experiment."
        )
    kept[train.get("left_out", [])] = False
    return _only(train, kept)


def divide(
    splits: dict[str, Annotation], seen: np.ndarray = NO_TEXTS, score_seen: bool = False, property: str | None = None
) -> Division:
    """Results are on test if `splits` has it, or else on dev. `seen` are further texts that must not be scored.

    Dev gives way to test. Where it is reported itself, or too little of it is left, or it has no class of the
    `property` that training has, a part of training stands in. Training alone is cross-validated.
    """
    if len(splits) == 1:
        return _for_folds(splits["train"], seen, score_seen)
    for other in (splits[split] for split in splits if split != "train"):
        _require_whole_groups(splits["train"], other)
    train, dev, trained_on = splits["train"], splits["dev"], texts_of(splits["train"])
    scored = without_seen(splits.get("test", dev), np.r_[trained_on, seen], score_seen)
    if "test" in splits:
        tunes = unseen(texts_of(dev), units := _units(dev), np.r_[trained_on, texts_of(scored)])
        tunes &= ~_in_groups_of(dev, scored)
        known = _classes(train, range(len(trained_on)), property)
        if not too_few(units, tunes) and (not known or known & _classes(dev, np.flatnonzero(tunes), property)):
            return {"train": train, "dev": _only(dev, tunes), "scored": scored}
    aside = _set_aside(units := _units(train))
    tunes = aside.copy()
    tunes[aside] = unseen(trained_on[aside], units[aside], trained_on[~aside])
    if aside.all() or not tunes.any():
        raise ProbelineError(
            "training has too few different texts (or `split_by` groups) to set some aside for choosing settings. "
            "Give more training data, or a dev and a test file that differ."
        )
    return {"train": _only(train, ~aside), "dev": _only(train, tunes), "scored": scored}


def _for_folds(annotation: Annotation, seen: np.ndarray, score_seen: bool) -> Division:
    """Every sentence is trained on. A text that several groups have is not scored, since another fold may hold it."""
    texts, units = texts_of(annotation), _units(annotation)
    shared = texts[~unseen(texts, units)]
    scored = without_seen(annotation | {"split": FOLDED}, np.r_[shared, seen], score_seen)
    return {"train": annotation, "scored": scored | {"split": "train"}}


def without_seen(annotation: Annotation, seen: np.ndarray, score_seen: bool = False) -> Annotation:
    """The split that is scored. Its `overlap` counts what is left out, or with `score_seen` what would be."""
    texts, units = texts_of(annotation), _units(annotation)
    kept, known = unseen(texts, units, seen), np.isin(texts, seen)
    overlap: Overlap = {"sentences": len(texts), "seen": int(known.sum()), "repeated": int((~kept & ~known).sum())}
    if score_seen:
        return annotation | {"overlap": overlap | {"scored": True}}
    if too_few(units, kept):
        raise ProbelineError(
            f"only {kept.sum():,} of {len(texts):,} {annotation['split']} sentences could be scored, since a fit has "
            f"seen the text of {overlap['seen']:,}"
            + f" and another group has that of {overlap['repeated']:,}" * bool(overlap["repeated"])
            + f", such as '{' '.join(annotation['words'][kept.argmin()])[:60]}'. "
            + "Use texts that differ between the splits"
            + ", or remove `split_by`, so that copies stay on one side" * ("groups" in annotation)
            + "."
        )
    return _only(annotation, kept) | {"overlap": overlap}


def overlap_notes(overlap: Overlap, split: str) -> list[str]:
    """What a reader must know of the `overlap` of a scored split."""
    causes = {"a fit has seen their text": overlap["seen"]}
    causes["an earlier `split_by` group has their text too"] = overlap["repeated"]
    fate = "scored (`score_seen_texts`) although" if overlap.get("scored") else "not scored, since"
    return [
        f"{count:,} of {overlap['sentences']:,} {split} sentences are {fate} {cause} (counted before any cap)."
        for cause, count in causes.items()
        if count
    ]


def by_split(counts: Mapping[str, Counts], splits: dict[str, str]) -> dict[str, Counts]:
    """Each role's counts under the name of its split; under `tuning`, if a part of training stands in for dev."""
    return {"tuning" if (role, splits[role]) == ("dev", "train") else splits[role]: counts[role] for role in counts}


def _units(annotation: Annotation) -> np.ndarray:
    return np.array(annotation["clusters"])


def _classes(annotation: Annotation, sentences: Iterable[int], property: str | None) -> set[str]:
    return (
        {label for number in sentences for label in word_labels(annotation, number, property) if label}
        if property
        else set()
    )


def _only(annotation: Annotation, kept: np.ndarray) -> Annotation:
    return annotation | {"left_out": np.flatnonzero(~kept).tolist()}


def _set_aside(units: np.ndarray) -> np.ndarray:
    """One of every ten units in the file's order, so that any start of the file which a cap keeps has its share."""
    count = units.max() + 1
    starts = np.arange(0, max(count - TUNING_ONE_IN // 2, 1), TUNING_ONE_IN)
    return np.isin(units, generator(0, "tuning").integers(starts, np.minimum(starts + TUNING_ONE_IN, count)))


def _in_groups_of(annotation: Annotation, other: Annotation) -> np.ndarray:
    """Whether each sentence's `split_by` group has sentences in the other split."""
    shared = np.isin(annotation.get("groups", []), other.get("groups", []))
    return np.isin(_units(annotation), np.flatnonzero(shared))


def _require_whole_groups(train: Annotation, other: Annotation) -> None:
    if shared := {*train.get("groups", [])} & {*other.get("groups", [])}:
        raise ProbelineError(
            f"the `split_by` group '{min(shared)}' is in both train and {other['split']}"
            + f", like {len(shared) - 1:,} others" * (len(shared) > 1)
            + ", so a probe could score by knowing the group. Put each group in one split, or give one file as "
            "`path` with no `split_column`. If these are different groups, give them different names."
        )
