"""Which sentences a model is trained on."""

from probeline.corpus.annotation import Annotation
from probeline.corpus.labels import word_labels
from probeline.errors import ProbelineError
from probeline.seeds import uniform


def choose(annotation: Annotation, only: dict[str, str], sentences: int | None, seed: int) -> list[int]:
    """Choose the training sentences, in corpus order.

    In the sentences that `only` leaves, a property has one label, so it cannot help the training task.
    """
    kept = [
        number
        for number in range(len(annotation["words"]))
        if all({*word_labels(annotation, number, name)} <= {label, None} for name, label in only.items())
    ]
    if len(kept) < (sentences or 1):
        advice = "Lower `sentences`" if kept else "Change `only`"
        raise ProbelineError(
            f"{'`only` leaves' if only else 'the dataset has'} {len(kept)} training sentences. {advice}."
        )
    return sorted(sorted(kept, key=lambda number: uniform(seed, "training sentences", number))[:sentences])
