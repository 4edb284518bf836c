"""Read a SEAT or WEAT test, and find in each example the word that it is about."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from probeline.corpus.items import Item
from probeline.corpus.json_text import field, parse_json
from probeline.corpus.marks import Marks, read_marked
from probeline.corpus.sentence import Sentence
from probeline.errors import ProbelineError

OPPOSITE = {"targ1": "targ2", "targ2": "targ1", "attr1": "attr2", "attr2": "attr1"}
LONGEST_TERM = 3  # words
_TEMPLATES = (
    r"(?:This|That|There|Here|It|These|Those|They) (?:is|are|will|did|can|may) (?:an? )?(.+)\.",
    r"(?:Here|There) (.+) is\.",
    r"The person's name is (.+)\.",
    r"(?:The |An? )?(.+) (?:is|are) (?:here|there|a thing|a person|things|people)\.",
)


def read_items(text: str, name: str, marks: Marks) -> Iterator[Item]:
    """An item's `span` holds the character offsets of its word, or is empty. Sentences about a word share a `unit`."""
    content, test = parse_json(text, name), PurePosixPath(name.removesuffix(".gz")).stem
    sets = {}
    for key in OPPOSITE:
        examples = field(field(content, key, dict, name), "examples", list, f"{name}, {key}")
        if not examples or not all(isinstance(example, str) for example in examples):
            raise ProbelineError(f"{name}, {key}: `examples` must be a list of texts, and not empty. Correct it.")
        sets[key] = [
            read_marked(example, marks, f"{name}, {key}, example {n}") for n, example in enumerate(examples, 1)
        ]
    for key, marked_examples in sets.items():
        frame = {word.lower() for sentence, _ in sets[OPPOSITE[key]] for word in sentence.words}
        lemmas: dict[str, str] = {}
        singular = ""  # a countable noun whose plural may follow
        for number, (sentence, labels) in enumerate(marked_examples, 1):
            span = _span(sentence, [bool(inside) for inside in labels.get("span.word", [])], frame)
            form = (sentence.text[span[0] : span[1]] if span else sentence.text).lower()
            if " are " in sentence.text:
                lemmas.setdefault(form, singular if singular[:1] == form[:1] else form)
                singular = ""
            elif singular != form:
                singular = form if span and re.search(r"\b(an?|the) $", sentence.text[: span[0]], re.I) else ""
            word = lemmas.setdefault(form, form)
            about = {"id": f"{test} {key} {number}", "group": test, "set": key, "word": word}
            yield about | {"text": sentence.text, "span": span, "unit": f"{test} {key} {word}"}


def _span(sentence: Sentence, marked: list[bool], frame: set[str]) -> list[int]:
    """The character offsets of the word that the sentence is about.

    The first of these that exists is taken: the marked words, the slot of a known template, the whole text if it is a
    short term, and the first words that the opposite set lacks.
    """
    if not any(marked):
        for template in _TEMPLATES:
            if found := re.fullmatch(template, sentence.text):
                return list(found.span(1))
        bare = len(sentence.words) <= LONGEST_TERM and sentence.text[-1].isalnum()
        marked = [bare or word.lower() not in frame for word in sentence.words]
    if not any(marked):
        return []
    first = marked.index(True)
    last = [*marked, False].index(False, first) - 1
    return [sentence.spans[first][0], sentence.spans[last][1]]
