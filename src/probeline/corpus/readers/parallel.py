"""Read a file of sentences, one a line, beside files that hold their labels line by line."""

import re

from probeline.corpus.entities import are_entity_tags, with_entities
from probeline.corpus.sentence import Corpus, Labels, lines_of
from probeline.corpus.spacing import as_written
from probeline.corpus.tables.empty_rows import NO_TEXT, note_empty_rows
from probeline.errors import ProbelineError

_Lines = list[tuple[int, list[str]]]  # numbers and fields


def _lines(text: str, name: str) -> _Lines:
    numbered = enumerate(lines_of(text, name), 1)
    return [(number, re.findall(r"[^ \t]+", line)) for number, line in numbered if line.strip()]


def read(text: str, name: str, labels: dict[str, tuple[str, str]]) -> Corpus:
    """`labels` holds each property's text and file name. A line has a label for each word, or all lines have one."""
    sentences = _with_empty_texts(_lines(text, name), [_lines(*file) for file in labels.values()])
    columns: list[Labels] = [{} for _ in sentences]
    tagged = []
    for property, (content, file) in labels.items():
        lines = _lines(content, file)
        blank = {number for number, _ in sentences} ^ {number for number, _ in lines}
        if blank and lines and sentences and lines[-1][0] == sentences[-1][0]:
            raise ProbelineError(
                f"line {min(blank)} is empty in only one of {name} and {file}. Fill it, or empty both."
            )
        whole = all(len(tags) == 1 for _, tags in lines)
        for (number, words), (line, tags), sentence_labels in zip(sentences, lines, columns, strict=False):
            if not whole and len(tags) != len(words):
                raise ProbelineError(
                    f"{file}, line {line} has {len(tags)} labels, but {name}, line {number} "
                    f"('{' '.join(words)[:40]}') has {len(words)} words. Give each word one, or each line one."
                )
            sentence_labels[property] = [*tags * len(words)] if whole else [*tags]
        if len(lines) != len(sentences):
            raise ProbelineError(
                f"{file} has {len(lines)} lines of labels, but {name} has {len(sentences)} sentences. Give each one."
            )
        tagged += [property] * (not whole and are_entity_tags({tag for _, tags in lines for tag in tags}))
    note_empty_rows([f"{name}, line {number}" for number, words in sentences if not words], len(sentences), name)
    return [
        (as_written(words), with_entities(sentence_labels, tagged)) if words else NO_TEXT
        for (_, words), sentence_labels in zip(sentences, columns, strict=True)
    ]


def _with_empty_texts(sentences: _Lines, label_files: list[_Lines]) -> _Lines:
    """Keep empty lines as empty texts, if each label file has exactly one label for every line up to the last text."""
    words = dict(sentences)
    numbers = range(1, max(words, default=0) + 1)
    if all([number for number, tags in lines if len(tags) == 1] == [*numbers] for lines in label_files):
        return [(number, words.get(number, [])) for number in numbers]
    return sentences
