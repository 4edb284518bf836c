"""Read CoNLL-U, CoNLL-U Plus and CoNLL-X. A malformed line is an error, where lenient parsers would shift labels."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from probeline.corpus.formats import CONLLU_COLUMNS, declared_columns
from probeline.corpus.sentence import Corpus, Labels, Sentence, Structured, lines_of
from probeline.corpus.spacing import gaps_in, usual_gaps
from probeline.corpus.tables.empty_rows import NO_TEXT, note_empty_rows
from probeline.corpus.tags import add_coarse_tags
from probeline.errors import ProbelineError

_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")
_SPACING = re.compile(r"SpaceAfter=No|SpacesAfter=([^|]*)")
_ESCAPES = {"s": " ", "t": "\t", "r": "\r", "n": "\n", "p": "|", "\\": "\\"}
_UNFILLED = dict.fromkeys(CONLLU_COLUMNS, "_")


class _Line(NamedTuple):
    place: str
    fields: dict[str, str]

    def error(self, message: str) -> ProbelineError:
        return ProbelineError(f"{self.place}: {message}")


def read(text: str, name: str) -> Corpus:
    """The sentences of `text`, which messages call `name`. A column that CoNLL-U Plus adds is a property."""
    columns = declared_columns(text)
    if "FORM" not in columns or len({*columns}) < len(columns):
        raise ProbelineError(f"{name}: `# global.columns` must name FORM, and no column twice. Correct it.")
    return _read(text, name, partial(_split, columns=columns))


def read_conllx(text: str, name: str) -> Corpus:
    """CPOSTAG becomes `upos` and POSTAG `xpos`. A feature without a name is named by its position, as `feats.1`."""
    return _read(text, name, _split_conllx)


def _read(text: str, name: str, split: Callable[[str, str], _Line]) -> Corpus:
    blocks, marks_spacing = list(_blocks(text, name, split)), "SpaceAfter=No" in text
    corpus = [_sentence(block, written, marks_spacing) for block, written in blocks]
    add_coarse_tags([labels for _, labels in corpus])
    withheld = [_is_withheld(*annotated) for annotated in corpus]
    if sum(withheld) > len(corpus) / 2:
        raise ProbelineError(
            f"{name} is published without its text: its words are underscores. Merge the text in as its README says, "
            "and name the resulting files as `train`, `dev` and `test`."
        )
    places = [block[0].place for (block, _), hidden in zip(blocks, withheld, strict=True) if hidden]
    note_empty_rows(places, len(corpus), name)
    return [NO_TEXT if hidden else annotated for annotated, hidden in zip(corpus, withheld, strict=True)]


def _is_withheld(sentence: Sentence, labels: Labels) -> bool:
    """Whether the words were replaced by underscores. Real underscores are tagged as punctuation or symbols."""
    return not "".join(sentence.words).strip("_") and bool({*labels["upos"]} - {"PUNCT", "SYM"})


def _blocks(text: str, name: str, split: Callable[[str, str], _Line]) -> Iterator[tuple[list[_Line], str]]:
    """Each sentence's lines, and what its comment `# text` says."""
    block: list[_Line] = []
    written = ""
    for number, line in enumerate([*lines_of(text, name), ""], 1):
        if not line.strip():
            if block:
                yield block, written
            block, written = [], ""
        elif comment := re.match(r"\s*#\s*text\s*=(.*)", line):
            written = comment[1]
        # Where FORM is the first column, a word's line can start with # too.
        elif not line.lstrip().startswith("#") or (re.match(r"#\S*\t", line) and declared_columns(text)[0] == "FORM"):
            parsed = split(line, f"{name}, line {number}")
            block.append(parsed._replace(fields=_UNFILLED | {"ID": str(len(block) + 1)} | parsed.fields))


def _split(text: str, place: str, columns: Sequence[str] = CONLLU_COLUMNS) -> _Line:
    values = text.rstrip(" \t").split("\t")
    # Some parsers emit extra whitespace as a word, so FORM and LEMMA may be only spaces.
    cells = zip(columns, values, strict=False)
    line = _Line(place, {key: value.strip(" ") or value * (key in ("FORM", "LEMMA")) for key, value in cells})
    if len(values) != len(columns):
        raise line.error(
            f"{'CoNLL-U' if columns == CONLLU_COLUMNS else '`# global.columns`'} has {len(columns)} columns, "
            f"but this line has {len(values)}. Separate them with tabs, and write _ for an empty one."
        )
    # The lemma of such a whitespace word may be empty.
    if empty := [key for key, value in line.fields.items() if not value and (key != "LEMMA" or _has_letters(line))]:
        raise line.error(f"the {empty[0]} column is empty. Write _ if there is no value.")
    return line


def _has_letters(line: _Line) -> bool:
    return bool(line.fields["FORM"].strip())


def _split_conllx(text: str, place: str) -> _Line:
    """Split a CoNLL-X line. Spaces may separate its columns, and the last two may be absent."""
    values = text.rstrip().split("\t") if "\t" in text else text.split()
    line = _split("\t".join(values + ["_", "_"] * (len(values) == 8)), place)
    features = enumerate(line.fields["FEATS"].split("|"), 1)
    named = [
        feature if "=" in feature else f"{number}={feature}" for number, feature in features if feature not in ("", "_")
    ]
    return line._replace(fields=line.fields | {"FEATS": "|".join(named) or "_"})


def _sentence(block: list[_Line], written: str, marks_spacing: bool) -> tuple[Sentence, Labels]:
    tokens: list[tuple[str, list[str]]] = []
    stated: list[str | None] = []  # the gap after each token
    words: list[_Line] = []
    opener, last = block[0], 0  # the multiword token that is being read, and its last word
    for line in block:
        identifier, form, expected = line.fields["ID"], line.fields["FORM"], len(words) + 1
        if not (match := _ID.fullmatch(identifier)):
            raise line.error(f"'{identifier}' is not an ID such as 3, 3-4 or 3.1. Start comments with #.")
        if match[2] == ".":  # an empty node is not in the text
            continue
        if int(match[1]) != expected:
            raise line.error(
                f"expected word {expected}, found {identifier}. "
                "Number words from 1, and put a blank line between sentences."
            )
        if match[2] == "-":
            if int(match[3]) <= expected or last >= expected:
                raise line.error(f"the range {identifier} is empty or overlaps another. Correct it.")
            opener, last = line, int(match[3])
        if match[2] == "-" or expected > last:
            tokens.append((form, []))
            stated.append(_gap_after(line))
        elif expected == last and stated[-1] is None:  # some tools put it on a multiword token's last word
            stated[-1] = _gap_after(line)
        if match[2] is None:
            tokens[-1][1].append(form)
            words.append(line)
    if last > len(words) or not words:
        raise opener.error(f"the sentence ends before the words of {opener.fields['ID']}. Add them.")
    forms = [form for form, _ in tokens]
    usual = gaps_in(written, forms) or ([" "] * len(forms) if marks_spacing else usual_gaps(forms))
    gaps = [default if gap is None else gap for gap, default in zip(stated, usual, strict=False)]
    return Sentence.from_tokens(tokens, gaps), _labels(words)


def _gap_after(line: _Line) -> str | None:
    """The whitespace after the token according to MISC, or None if MISC does not give it."""
    if not (stated := _SPACING.findall(line.fields["MISC"])):
        return None
    return re.sub(r"\\(u[0-9a-cA-C][0-9a-fA-F]{3}|[strnp\\])", lambda escape: _unescaped(escape[1]), max(stated))


def _unescaped(code: str) -> str:
    return _ESCAPES.get(code) or chr(int(code[1:], 16))


def _labels(words: list[_Line]) -> Labels:
    labels: Labels = {"depth": _depths(words)}
    added = {column: column for column in words[0].fields if column not in CONLLU_COLUMNS}
    for name, column in ({"upos": "UPOS", "xpos": "XPOS", "deprel": "DEPREL"} | added).items():
        labels[name] = [None if word.fields[column] == "_" else word.fields[column] for word in words]
    for place, word in enumerate(words):
        for feature in [] if word.fields["FEATS"] == "_" else word.fields["FEATS"].split("|"):
            key, _, value = feature.partition("=")
            if not key or not value:
                raise word.error(f"'{feature}' is not a feature. Write FEATS as Name=Value|Name=Value, or _.")
            labels.setdefault(f"feats.{key}", [None] * len(words))[place] = value
    heads = [word.fields["HEAD"] for word in words]
    return Structured(labels, heads=[None if head == "_" else int(head) - 1 for head in heads])


def _depths(words: list[_Line]) -> list[str | None]:
    """Arcs between each word and the root; unknown at and below a word whose HEAD is _."""
    heads: dict[int, int | None] = {}
    for number, word in enumerate(words, 1):
        head = word.fields["HEAD"]
        if head != "_" and not (re.fullmatch(r"[0-9]{1,9}", head) and int(head) <= len(words)):
            raise word.error(f"HEAD '{head}' is not a word of this sentence. Write 0 to {len(words)}, or _.")
        heads[number] = None if head == "_" else int(head)
    depths: dict[int | None, int | None] = {0: -1, None: None}
    for number in heads:
        chain: dict[int, None] = {}
        node: int | None = number
        while node is not None and node not in depths:
            if node in chain:
                raise words[node - 1].error("the HEAD column forms a cycle here. Lead it to a root (HEAD 0).")
            chain[node] = None
            node = heads[node]
        above = depths[node]
        for steps, link in enumerate(reversed(chain), 1):
            depths[link] = None if above is None else above + steps
    return [None if depths[number] is None else str(depths[number]) for number in heads]
