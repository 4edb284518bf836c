"""Refuse a model, data or a method that does not fit an amnesic experiment, before any heavy job."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

from probeline.behaviours.answer_settings import FirstAnswer
from probeline.behaviours.none_settings import NoBehaviour
from probeline.corpus.annotation import Annotation
from probeline.corpus.checks import (
    LEAST_ROWS,
    check_property,
    labels_by_sentence,
    require_present,
    require_sentence_labels,
)
from probeline.corpus.choices import answer_numbers, chosen_words, class_numbers
from probeline.corpus.concept import At
from probeline.corpus.division import divide, without_seen
from probeline.corpus.labels import word_labels
from probeline.errors import ProbelineError, suggest
from probeline.kinds.amnesic.check_jobs import (
    AmnesicModelCheck,
    BehaviourCodeCheck,
    ClassNeeds,
    DirectionCheck,
    EraserCodeCheck,
    FittedWordsCheck,
    PropertyCheck,
    ScoredLabelsCheck,
    UnseenTextCheck,
)
from probeline.kinds.shared.checks import check_model, require_class
from probeline.sites import HEAD, Site, resolve_layers, width_of
from probeline.store.contents import Manifest
from probeline.store.divided import texts_in
from probeline.store.records import read_json


def check_network(job: AmnesicModelCheck) -> None:
    manifest = read_json(job.manifest, "manifest")
    if not isinstance(job.behaviour, NoBehaviour):
        _require_scorable(job, manifest, resolve_layers(job.needs.layers, manifest))
    check_model(manifest, job.dumped, job.needs)


def _require_scorable(job: AmnesicModelCheck, manifest: Manifest, layers: list[str]) -> None:
    probed = resolve_layers(job.probed_layers, manifest)
    if cause := manifest.get("head_obstacle"):
        raise ProbelineError(f"its predictions cannot be scored, since {cause}. Use it in probe experiments only.")
    job.behaviour.require_model(manifest)
    read = "cls" if manifest["kind"] == "masked" else "last"
    if (
        manifest["classes"]
        and any(Site.parse(layer).block == manifest["depth"] for layer in layers)
        and (job.needs.rows, job.needs.pool) != ("sentence", read)
    ):
        raise ProbelineError(
            "after the last block it reads one token, so an eraser that is fitted on others would be tested on "
            f"rows that do not matter. Write `rows: sentence` and `pool: {read}`, or leave that layer out."
        )
    if not manifest["linear_head"]:
        raise ProbelineError(
            "its logits do not follow from its output matrix by a scale and a cap, "
            "so its predictions would be wrong. Use it in probe experiments only."
        )
    if probed and Site.parse(probed[-1]) < Site.parse(layers[0]):
        raise ProbelineError(
            "all `probed_layers` lie below the erased ones, which cannot change them. Name later ones."
        )


def check_erased_property(job: PropertyCheck) -> None:
    annotations = {split: read_json(path, "labels") for split, path in job.labels.items()}
    check_property(annotations, job.property, job.quantities, job.by_sentence)
    training = annotations["train"]
    if job.given:
        _check_strata(training, job.property, job.given, job.by_sentence)
    if job.property not in job.quantities:
        _check_rarity(training, labels_by_sentence(training, job.property, job.by_sentence), job.property, job.classes)
    divide(annotations, texts_in(job.seen), job.score_seen)


def check_unseen_text(job: UnseenTextCheck) -> None:
    without_seen(read_json(job.labels, "labels"), texts_in(job.seen), job.score_seen)


def check_fitted_words(job: FittedWordsCheck) -> None:
    _check_places(read_json(job.labels, "labels"), job.at, "training")


def check_scored_labels(job: ScoredLabelsCheck) -> None:
    """The split on which the behaviour is measured must have the labels that the experiment names."""
    annotation, task = read_json(job.labels, "labels"), job.task
    for property in [*filter(None, [task.target, task.group_by]), *job.probed_properties]:
        require_present(annotation, property, "scored")
        if task.target:
            require_sentence_labels(annotation, property)
    _check_places(annotation, job.at, "scored")
    labels = {*chain(*labels_by_sentence(annotation, task.target))} if task.target else set()
    if isinstance(task.behaviour, FirstAnswer):
        answer_numbers(labels, task.classes)
    elif classes := read_json(job.manifest, "manifest")["classes"]:
        class_numbers(labels, classes, task.classes)


def check_eraser(job: EraserCodeCheck) -> None:
    require_class(job.method, job.method.arguments, "fit(x, y)", "transform(x)")


def check_behaviour(job: BehaviourCodeCheck) -> None:
    require_class(
        job.method, job.method.arguments, "items(words, labels, tokenizer)", "score(log_probabilities, answer)"
    )


def check_direction(job: DirectionCheck) -> None:
    """The width of `head` can differ from the model's, and only the fit knows it."""
    manifest = read_json(job.manifest, "manifest")
    for layer in resolve_layers(job.layers, manifest):
        eraser = job.method.eraser_at(layer)
        if layer != HEAD:
            eraser.require_width(width_of(layer, manifest))


def _check_strata(annotation: Annotation, property: str, given: str, by_sentence: bool) -> None:
    require_present(annotation, given, "training")
    if by_sentence:
        require_sentence_labels(annotation, given)
    strata: dict[str | None, Counter[str]] = defaultdict(Counter)
    for sentence in range(len(annotation["words"])):
        label_columns = (
            word_labels(annotation, sentence, name)[: 1 if by_sentence else None] for name in (property, given)
        )
        for label, stratum in zip(*label_columns, strict=True):
            strata[stratum].update([label] if label else [])
    if sum(counts.total() - max(counts.values(), default=0) for counts in strata.values()) < LEAST_ROWS:
        raise ProbelineError(
            f"'{given}' all but decides '{property}', so nothing is left to erase within its strata. Change `given`."
        )


def _check_rarity(
    annotation: Annotation,
    labels: list[list[str]],
    property: str,
    needs: ClassNeeds,
) -> None:
    """Refuse a class that has too few training rows.

    This counts words, which needs no tokenizer. A cap in pieces keeps at most as many words.
    """
    counts, words = Counter[str](), 0
    for sentence, sentence_labels in zip(annotation["words"], labels, strict=True):
        if needs.max_tokens and words + len(sentence) > needs.max_tokens:
            break
        words += len(sentence)
        counts.update(sentence_labels)
    share = min((needs.max_masked_rows or words) / max(words, 1), 1)
    ranked = sorted({label for row_labels in labels for label in row_labels}, key=lambda label: (-counts[label], label))
    for label in needs.toward:
        if label not in ranked:
            raise ProbelineError(f"`toward`: '{property}' has no class '{label}'. {suggest(label, ranked)}")
    # Among many classes a rare one does no harm, unless the others are cut down to its size.
    for label in [ranked[-1] if needs.balanced else ranked[1], *needs.toward]:
        if (count := int(counts[label] * share)) < LEAST_ROWS:
            capped = " within `max_tokens` and `max_masked_rows`" if needs.max_tokens or needs.max_masked_rows else ""
            raise ProbelineError(
                f"the class '{label}' of '{property}' is too rare to fit: about {count} training rows{capped}, where "
                f"{LEAST_ROWS} are needed. Use more training data, or another property."
            )


def _check_places(annotation: Annotation, places: Sequence[At], where: str) -> None:
    """Each entry of `at` must stand for some word."""
    for at in places:
        if at.marker:
            require_present(annotation, at.marker, where)
        if not any(chosen_words(annotation, sentence, at) for sentence in range(len(annotation["words"]))):
            raise ProbelineError(f"no {where} sentence has a word at the offset {at.offset}. Correct `at`.")
