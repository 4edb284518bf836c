"""Read files with one word a line and its tags in columns, such as BIO and IO entity files."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise, takewhile

from probeline.corpus.entities import PREFIXED, are_entity_tags, with_entities
from probeline.corpus.formats import WORD_COLUMNS
from probeline.corpus.sentence import Labels, Sentence, lines_of
from probeline.corpus.spacing import as_written
from probeline.errors import ProbelineError, remark
from probeline.files import digest

_Block = list[tuple[int, list[str]]]  # line numbers and fields
_TEXT = re.compile(r"#\s*text\s*=(.*)")
_SENTENCE_END = re.compile(r"\w{3}[.!?。！？]$")
_LONG_SENTENCE = 50  # words; a real sentence of this length repeats some of its words


def read(text: str, name: str, columns: dict[str, int]) -> Iterator[tuple[Sentence, Labels]]:
    """`columns` gives the place of `word` and of each property, from 1; -1 is the last.

    `ner` becomes the entity's type, and `ner_tag` keeps the tag as written. -DOCSTART- lines give `document`.
    """
    lines = lines_of(text, name)
    blocks = _blocks(lines, name, columns["word"])
    if not blocks:
        return
    width = len(blocks[0][0][1])
    if beyond := [key for key, place in columns.items() if abs(place) > width]:
        raise ProbelineError(f"{name} has {width} columns, so `columns` cannot put {beyond[0]} there. Correct it.")
    places = {key: place - 1 if place > 0 else width + place for key, place in columns.items()}
    word = places.pop("word")
    if word in places.values():
        raise ProbelineError(f"{name}: column {word + 1} of {width} would be both word and label. Correct `columns`.")
    (line, top), *rest = (row for block in blocks for row in block)
    if top[word].lower() in WORD_COLUMNS and all(top[at] not in {row[at] for _, row in rest} for at in places.values()):
        remark(f"{name}: line {line} was read as a header.")
        blocks = [block for block in (blocks[0][1:], *blocks[1:]) if block]
    if any(len(block) > 5 for block in blocks) and all(_counts(block, word) for block in blocks):
        raise ProbelineError(f"{name}: column {word + 1} numbers the words. Name their own column in `columns`.")
    _require_words(blocks, word, name)
    if "ner" in places:
        _require_entity_tags([(number, fields[places["ner"]]) for block in blocks for number, fields in block], name)
    tags = {key: {fields[at] for block in blocks for _, fields in block} for key, at in places.items()}
    tagged = [key for key, column_tags in tags.items() if key == "ner" or are_entity_tags(column_tags)]
    for block, document in zip(blocks, _documents(blocks, word, lines), strict=True):
        labels: Labels = {"document": [document] * len(block)} if document else {}
        labels |= {key: [fields[at] for _, fields in block] for key, at in places.items()}
        yield _sentence(block, word, lines), with_entities(labels, tagged)


def _documents(blocks: list[_Block], word: int, lines: list[str]) -> list[str | None]:
    """Each sentence's document, or None if the file marks none. A document's name depends only on its words."""
    if not (starts := [number for number, line in enumerate(lines, 1) if line.startswith("-DOCSTART-")]):
        return [None] * len(blocks)
    documents: list[str | None] = []
    for _, group in groupby(blocks, lambda block: bisect(starts, block[0][0])):
        sentences = [[fields[word] for _, fields in block] for block in group]
        documents += [f"{' '.join(sentences[0][:3])} ({digest(sentences)})"] * len(sentences)
    return documents


def _sentence(block: _Block, word: int, lines: list[str]) -> Sentence:
    """Space the words as SpaceAfter=No in a column says, or else as a `# text` comment above them does."""
    words = [fields[word] for _, fields in block]
    if any(joined := [any("SpaceAfter=No" in cell for cell in fields) for _, fields in block]):
        return Sentence.from_tokens([(form, [form]) for form in words], ["" if tight else " " for tight in joined])
    above = takewhile(str.strip, (lines[place] for place in range(block[0][0] - 2, -1, -1)))
    return as_written(words, next((found[1] for line in above if (found := _TEXT.match(line))), None))


def _require_words(blocks: list[_Block], column: int, name: str) -> None:
    """Refuse a table with one text in each row, whose texts would otherwise be read as the words of a sentence."""
    rows = [row for block in blocks for row in block]
    for (number, fields), (_, following) in pairwise(rows):
        if column and re.fullmatch(r"\d+-\d+", fields[0]) and fields[0].startswith(f"{following[0]}-"):
            raise ProbelineError(
                f"{name}, line {number}: this is a multiword token of CoNLL-U, which would be read twice. Write "
                "`format: conllu` and no `columns`; a first line `# global.columns = ID FORM ...` names other columns."
            )
    words = [fields[column] for _, fields in rows]
    unbroken = len(blocks) == 1
    texts = sum(word.count(" ") >= (1 if unbroken else 2) or bool(_SENTENCE_END.search(word)) for word in words)
    distinct = unbroken and len(words) > _LONG_SENTENCE and len({*words}) > 0.9 * len(words)
    if len(words) > 3 and (texts > len(words) / 2 or distinct):
        raise ProbelineError(
            f"{name}: rows such as '{words[0][:40]}' would be joined as the words of one sentence. If each is a text, "
            f"remove `format`, and write `text` for `word`, as in `columns: {{text: {column + 1}, ...}}`. "
            "If they are words, put a blank line between sentences."
        )


def _counts(block: _Block, column: int) -> bool:
    cells = [fields[column] for _, fields in block]
    return any(cells == [*map(str, range(first, first + len(cells)))] for first in (0, 1))


def _blocks(lines: list[str], name: str, word: int) -> list[_Block]:
    content = [line.strip(" \t") for line in lines if line.strip() and not line.startswith(("#", "-DOCSTART-"))]
    if not content:
        return []
    separator = re.compile(r" *\t[ \t]*" if sum("\t" in line for line in content) > len(content) / 2 else r"[ \t]+")
    rows = [separator.split(line) for line in content]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    comment, tags = 0, {row[-1] for row in rows}
    blocks: list[_Block] = [[]]
    for number, line in enumerate(lines, 1):
        fields = separator.split(line.strip(" \t"))
        if not line.strip() or line.startswith("-DOCSTART-"):
            blocks.append([])
        # A word can start with # too: a comment stands above its sentence, and does not look like a word's line.
        elif line.startswith("#") and not blocks[-1] and (len(fields) != width or re.match(r"# \S+ = ", line)):
            continue
        elif line.startswith("# ") and not blocks[-1] and fields[-1] not in tags and _is_no_tag(fields[-1]):
            remark(f"{name}: lines such as line {(comment := comment or number)} were read as comments.")
            continue
        elif (
            len(cells := line.split("\t")) == width >= word > 0
            and cells[word - 1].isspace()
            and len(fields) == width - 1
        ):
            blocks[-1].append((number, [cell.strip(" ") or cell for cell in cells]))  # a word of whitespace
        elif len(fields) != width:
            raise ProbelineError(
                f"{name}, line {number}: most lines have {width} columns, but this one has {len(fields)}. "
                "Give each word all its tags, and put a blank line between sentences."
            )
        else:
            blocks[-1].append((number, fields))
    return [block for block in blocks if block]


def _is_no_tag(cell: str) -> bool:
    return bool(re.search(r"[a-z0-9]", cell)) and not PREFIXED.fullmatch(cell)


def _require_entity_tags(tags: list[tuple[int, str]], name: str) -> None:
    distinct = {tag for _, tag in tags}
    if "O" in distinct and not any(map(PREFIXED.fullmatch, distinct)):  # IO without prefixes: PER, O
        return
    for number, tag in tags:
        if tag != "O" and not PREFIXED.fullmatch(tag):
            raise ProbelineError(
                f"{name}, line {number}: '{tag}' is not an entity tag such as O, B-PER or I-PER. "
                "Correct it, or say where the tags are, as in `columns: {word: 2, ner: 3}`."
            )
