"""Read a SentEval probing task: the split, the label and, last, the sentence, between tabs and without quoting."""

from collections import Counter
from collections.abc import Iterator

from probeline.corpus.sentence import Labels, Sentence, lines_of, with_class_names
from probeline.corpus.spacing import as_written
from probeline.corpus.tables.empty_rows import NO_TEXT, note_empty_rows
from probeline.errors import ProbelineError


def read(text: str, name: str) -> Iterator[tuple[Sentence, Labels]]:
    lines = [(f"{name}, line {number}", line) for number, line in enumerate(lines_of(text, name), 1) if line.strip()]
    widths = Counter(len(line.rstrip().split("\t")) for _, line in lines)
    width, empty = max([3, *(width for width, _ in widths.most_common(1))]), []
    for place, line in lines:
        fields = [field.strip() for field in line.split("\t")]
        if len(fields) < width or any(fields[width:]) or fields[0] not in ("tr", "va", "te") or not fields[1]:
            raise ProbelineError(
                f"{place}: expected tr, va or te, a label and a sentence, in {width} fields "
                "between tabs. Correct the line, or the `format`."
            )
        if words := fields[width - 1].split():
            labels: Labels = {"split": [fields[0]] * len(words), "label": [fields[1]] * len(words)}
            yield as_written(words), with_class_names(labels)
        else:
            empty.append(place)
            yield NO_TEXT
    note_empty_rows(empty, len(lines), name)
