"""What an experiment's `at`, `classes` and properties stand for in a corpus."""

from probeline.corpus.annotation import Annotation
from probeline.corpus.class_names import class_name
from probeline.corpus.concept import At
from probeline.corpus.labels import word_labels
from probeline.corpus.sentence import column_named
from probeline.errors import ProbelineError


def chosen_words(annotation: Annotation, sentence: int, at: At) -> set[int]:
    """The words of a sentence that an entry of `at` stands for."""
    count, offset = len(annotation["words"][sentence]), at.offset
    if not (property := at.marker):
        return {offset % count} if offset is not None and -count <= offset < count else set()
    wanted = None if column_named(property, annotation["labels"][sentence]) else property.partition("=")[2]
    labels = word_labels(annotation, sentence, property)
    words = [word for word, label in enumerate(labels) if label and (not wanted or label == wanted)]
    if not offset:
        return set(words)
    # From each run of such words: before its first, or after its last.
    edges = [word for word in words if word + (1 if offset > 0 else -1) not in words]
    return {word + offset for word in edges if 0 <= word + offset < count}


def class_numbers(labels: set[str], classes: list[str], mapping: dict[str, str]) -> dict[str, int]:
    """Which of a classifier's `classes` each label is: by `mapping`, by name, or by its number from 0."""
    names = {str(number): number for number in range(len(classes))}
    names |= {spelt.lower(): number for number, name in enumerate(classes) for spelt in (name, class_name(name))}
    for label in sorted(labels):
        if mapping.get(label, label).lower() not in names:
            raise ProbelineError(
                f"the label '{mapping.get(label, label)}' is none of the model's classes ({', '.join(classes)}). "
                f"Map it, as in `classes: {{'{label}': '{classes[-1]}'}}`."
            )
    return {label: names[mapping.get(label, label).lower()] for label in sorted(labels)}


def answer_numbers(labels: set[str], answers: dict[str, str]) -> dict[str, int]:
    """The place of each label's answer among the distinct ones."""
    if unanswered := labels - {*answers}:
        raise ProbelineError(f"the label '{min(unanswered)}' has no answer. Give it one in `classes`.")
    return {label: [*dict.fromkeys(answers.values())].index(answers[label]) for label in sorted(labels)}


def varying_sentence(annotation: Annotation, property: str) -> int | None:
    """The first sentence whose words differ in the property; None if it describes whole texts."""
    sentences = range(len(annotation["words"]))
    return next((number for number in sentences if len(set(word_labels(annotation, number, property))) > 1), None)
