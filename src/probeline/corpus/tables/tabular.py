"""From the rows of any table to sentences with labels of the whole text, of its words, or of spans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

from probeline.corpus.entities import are_entity_tags, with_entities
from probeline.corpus.formats import MESSAGES_COLUMNS, TEXT_COLUMNS, WORD_COLUMNS, WORDS_COLUMNS
from probeline.corpus.marks import Marks, marked_spans, read_marked
from probeline.corpus.offsets import as_labels, cut_at, parts_of, span_of, words_in
from probeline.corpus.sentence import Corpus, Edge, Labels, Row, Sentence, Structured, column_named
from probeline.corpus.spacing import as_written
from probeline.corpus.tables.cells import list_of, text_of
from probeline.corpus.tables.conversations import Conversing, holds_messages
from probeline.corpus.tables.empty_rows import NO_TEXT, note_empty_rows
from probeline.corpus.tables.text_column import text_among, written_column
from probeline.corpus.tables.totals_row import holds_totals
from probeline.errors import ProbelineError, remark, suggest


class _Roles(NamedTuple):
    """What each column of a table holds."""

    source: str
    words: list[list[str]] | None
    """Each row's words, or None if the source is running text."""
    written: str | None
    """The column that shows how those words were spaced."""
    offsets: list[str]
    """The columns that hold the start and the end of a row's span."""
    of_text: list[str]
    of_words: dict[str, list[list[str | None]]]
    tagged: list[str]
    """The columns of word labels that hold entity tags."""
    of_spans: list[str]
    lists: dict[str, list[list[Any] | None]]
    """For each label column, each cell parsed as a list, or None where it is not a list."""


@dataclass(frozen=True)
class Layout:
    """The dataset's settings that say which columns hold the text and its spans."""

    text: str | None = None
    words: str | None = None
    sentence_id: str | None = None
    span: Sequence[str] | None = None
    marks: Marks = field(default_factory=dict)
    prompt: Sequence[Mapping[str, str]] | None = None
    rendered: bool = False
    read: Mapping[str, Any] | str | None = None
    is_new: bool = False
    """Whether a saved probe scores the rows. Their text can then be in a usual column, in place of the dataset's."""

    @property
    def wanted(self) -> Sequence[str]:
        """The names that the text's column can have."""
        if given := self.words or self.text:
            return [given, *[*TEXT_COLUMNS, *MESSAGES_COLUMNS] * self.is_new]
        return (
            (*WORD_COLUMNS, *WORDS_COLUMNS) if self.sentence_id else (*TEXT_COLUMNS, *WORDS_COLUMNS, *MESSAGES_COLUMNS)
        )

    def corpus(self, rows: list[Row], name: str) -> Corpus:
        if not rows:
            return []
        rows = _in_one_case(rows)
        columns = [column for column in {column: None for _, cells in rows for column in cells} if column]
        source = self._source(rows, columns, name)
        if self.sentence_id:
            rows = _gathered(rows, source, _required(self.sentence_id, columns, "sentence_id", name))
        empty = [_is_empty(cells.get(source)) for _, cells in rows]
        note_empty_rows([place for place, _ in compress(rows, empty)], len(rows), name)
        if not empty[-1] and holds_totals(rows, source):
            remark(f"{rows[-1][0]} holds the totals of the rows above, and was left out.")
            empty[-1] = True
        rows = [row for row, left_out in zip(rows, empty, strict=True) if not left_out]
        if self.prompt or self.rendered or self.read or self._is_chat(source, rows):
            corpus = [self._conversation(row, columns, source) for row in rows]
        else:
            roles = self._roles(rows, columns, source, name)
            corpus = [self._labelled(row, number, roles) for number, row in enumerate(rows)]
            self._require_sentences([sentence for sentence, _ in corpus], source, name)
        labelled = iter(corpus)
        return [NO_TEXT if left_out else next(labelled) for left_out in empty]

    def _is_chat(self, column: str, rows: list[Row]) -> bool:
        """Whether the column holds conversations. An ordinary text may quote one."""
        count = sum(holds_messages(cells.get(column)) for _, cells in rows)
        return count > (0 if self.is_new or column.lower() in MESSAGES_COLUMNS else len(rows) / 2)

    def _conversation(self, row: Row, columns: list[str], source: str) -> tuple[Sentence, Labels]:
        """Every other column is a label of the whole conversation."""
        place, cells = row[0], dict.fromkeys(columns) | row[1]
        sentence, marked = Conversing(self.prompt, self.rendered, self.read, self.marks, self.is_new).sentence(
            cells, source, place
        )
        whole = {column: text_of(list_of(cells[column]) or cells[column]) for column in columns if column != source}
        spans = marked_spans(marked, self.marks)
        edges = {column: [Edge(spans, label)] for column, label in whole.items() if label and spans}
        return sentence, Structured(
            marked | {column: [label] * len(sentence.words) for column, label in whole.items()}, edges
        )

    def _roles(self, rows: list[Row], columns: list[str], source: str, name: str) -> _Roles:
        offsets = [_required(column, columns, "span", name) for column in self.span or []]
        others = [column for column in columns if column not in (source, *offsets)]
        lists = {column: [list_of(cells.get(column)) for _, cells in rows] for column in others}
        spanned = [column for column in others if any(parts_of(items[0]) for items in lists[column] if items)]
        spans_given = bool(spanned or offsets)
        words = self._words(rows, source, [] if spans_given else list(lists.values()))
        if spans_given and words and not self.words and any(column_named(key, others) for key in TEXT_COLUMNS):
            raise ProbelineError(
                f"{name} has both text and '{source}', so offsets could count characters or words. "
                f"Write `text:` and its column for characters, or `words: {source}` for words."
            )
        by_word = {
            column: each
            for column in (others if words else [])
            if column not in spanned and (self.sentence_id or column.lower() not in TEXT_COLUMNS)
            if (each := _word_labels(rows, column, lists[column], words or []))
        }
        tagged = [
            column
            for column, tag_rows in by_word.items()
            if are_entity_tags({tag for tags in tag_rows for tag in tags})
        ]
        of_text = [column for column in others if column not in by_word and column not in spanned]
        written = written_column([*others, source], rows, words) if words else None
        return _Roles(source, words, written, offsets, of_text, by_word, tagged, spanned, lists)

    def _labelled(self, row: Row, number: int, roles: _Roles) -> tuple[Sentence, Labels]:
        (place, cells), lists = row, {column: column_lists[number] for column, column_lists in roles.lists.items()}
        whole = {
            column: text_of(cells.get(column) if lists[column] is None else lists[column]) for column in roles.of_text
        }
        spans = {column: _items(cells.get(column), lists[column], column, place) for column in roles.of_spans}
        if roles.offsets:
            spans |= {column: [[*map(cells.get, roles.offsets), label]] for column, label in whole.items() if label}
        words = roles.words[number] if roles.words else None
        text = cells.get(roles.written or roles.source)
        # Spaces that only separate the words in their column do not show the original spacing.
        if words and (not roles.written or (roles.written == roles.source and str(text).split() == words)):
            text = None
        sentence, span_labels = self._sentence(words, text, spans, place)
        labels = with_entities({column: tags[number] for column, tags in roles.of_words.items()}, roles.tagged)
        edges = span_labels.structure["edges"] | labels.structure["edges"]
        if marked := marked_spans(span_labels, self.marks):
            edges |= {column: [Edge(marked, label)] for column, label in whole.items() if label}
        uniform = {column: [label] * len(sentence.words) for column, label in whole.items()}
        # With offsets, a label covers only its span. Other rows label the other words.
        for column in (key for key in whole if key in span_labels and roles.offsets):
            ((start, end),) = edges[column][0].spans
            uniform[column] = [
                whole[column] if start <= word < end else None for word in range(len(span_labels[column]))
            ]
        return sentence, Structured(span_labels | uniform | labels, edges)

    def _require_sentences(self, sentences: list[Sentence], source: str, name: str) -> None:
        """Refuse a table that was read in the wrong shape.

        A list of single words is allowed if `text` names its column.
        """
        words = [word for sentence in sentences for word in sentence.words]
        if len(sentences) == 1 and sum(" " in word for word in words) > len(words) / 2:
            raise ProbelineError(f"{name} holds whole columns. Save one object a row (in pandas, orient='records').")
        unasked = self.sentence_id or source.lower() in WORDS_COLUMNS or all(map(str.isdecimal, words))
        if unasked and not self.text and len(words) == len(sentences) > 3:
            raise ProbelineError(
                f"{name}: each sentence would be one word of '{source}', such as '{words[0]}'. "
                "With one word a row, name its column as `words`, "
                "and as `sentence_id` one that is the same for a sentence's adjacent rows."
            )

    def _source(self, rows: list[Row], columns: list[str], name: str) -> str:
        found = [column for wanted in self.wanted if (column := column_named(wanted, columns))]
        chats = [column for column in found if self._is_chat(column, rows)]
        named = column_named(self.text or "", columns)
        texts = [column for column in found if column == named or column.lower() not in MESSAGES_COLUMNS]
        if not (texts or chats):
            if self.is_new:
                raise ProbelineError(
                    f"{name} has no column '{self.wanted[0]}'. Name the text's as `column` (--column)."
                )
            key = "words" if self.words or self.sentence_id else "text"
            fix = "; with one word a row, name `words` and `sentence_id`" * (key == "text" and not self.text)
            raise ProbelineError(
                f"{name} has no column '{self.wanted[0]}'. Name the text's as `{key}`{fix}. Without a header, "
                f"number the columns, as in `columns: {{label: 1, {key}: 2}}`. {suggest(self.wanted[0], columns)}"
            )
        if not texts:
            return chats[0]
        if unread := [column for column in chats if column not in texts]:
            remark(f"{name}: the conversations in '{unread[0]}' were not read. To use them, write `text: {unread[0]}`.")
        return texts[0] if self.is_new else text_among(texts, rows, name)

    def _words(self, rows: list[Row], source: str, lists: list[list[Any]]) -> list[list[str]] | None:
        """Each row's words, or None if the source column is running text."""
        cells = [(place, cells.get(source)) for place, cells in rows]
        given = self.words or self.sentence_id or (not self.text and source.lower() in WORDS_COLUMNS)
        if not (given or isinstance(cells[0][1], list)):
            spaced = [(text_of(cell) or "").split() for _, cell in cells]
            if not any(_mostly_fit(column, spaced) for column in lists):
                listed = [column for column in lists if any(column) and not self.marks]
                parted = [Sentence.from_text(text_of(cell) or "").words for _, cell in cells] if listed else []
                return parted if all(parted) and any(_mostly_fit(column, parted) for column in listed) else None
        if self.marks:
            raise ProbelineError(f"{rows[0][0]}: `marks` need running text, and '{source}' holds words. Remove them.")
        # Decide for the whole column, since in a column of space-separated words "[ 1 ]" is three words and no list.
        as_lists = sum(list_of(cell) is not None for _, cell in cells) > len(cells) / 2
        return [_words_of(cell, as_lists, source, place) for place, cell in cells]

    def _sentence(
        self, words: list[str] | None, text: Any, given: dict[str, list[Any]], place: str
    ) -> tuple[Sentence, Structured]:
        labels: Labels = {}
        if words:
            sentence = as_written(words, text_of(text))
            spans = {
                key: [span_of(parts, len(words), "words", place) for parts in items] for key, items in given.items()
            }
        else:
            if isinstance(text, dict):
                raise ProbelineError(
                    f"{place} holds whole columns. Save one object a row (in pandas, orient='records')."
                )
            text = text if isinstance(text, str) else text_of(text) or ""
            sentence, labels = read_marked(text, self.marks, place)
            spans = {
                key: [span_of(parts, len(text), "characters", place) for parts in items] for key, items in given.items()
            }
            if any(spans.values()):
                if self.marks:
                    raise ProbelineError(f"{place}: offsets cannot count a text with `marks`. Remove one of the two.")
                whole = cut_at(Sentence.from_text(text), [span for group in spans.values() for span in group], place)
                spans = {key: [words_in(span, whole) for span in column_spans] for key, column_spans in spans.items()}
                sentence = whole.stripped()
        edges = {}
        for key, column_spans in spans.items():
            edges[key], labels[key] = as_labels(column_spans, len(sentence.words))
        return sentence, Structured(labels, edges)


def _in_one_case(rows: list[Row]) -> list[Row]:
    """Give keys that differ only in case the same spelling, since JSON objects need not agree on it."""
    names = {key: None for _, cells in rows for key in cells}
    first = {key.casefold(): key for key in reversed(names)}
    if len(first) == len(names) or any(len({*map(str.casefold, cells)}) < len(cells) for _, cells in rows):
        return rows
    return [(place, {first[key.casefold()]: cell for key, cell in cells.items()}) for place, cells in rows]


def _required(wanted: str, columns: list[str], key: str, name: str) -> str:
    if (column := column_named(wanted, columns)) is None:
        raise ProbelineError(f"{name} has no column '{wanted}' for `{key}`. {suggest(wanted, columns)}")
    return column


def _gathered(rows: list[Row], source: str, key: str) -> list[Row]:
    """Merge rows of single words into one row for each sentence. An empty id continues the sentence above."""
    blocks: list[list[Row]] = []
    current = None
    for place, cells in rows:
        if not _word_of(cells.get(source)):
            raise ProbelineError(f"{place}: the word is empty. Fill it in, or remove the row.")
        if (sentence_id := text_of(cells.get(key)) or current) != current or not blocks:
            blocks.append([])
        blocks[-1].append((place, cells | {key: sentence_id}))
        current = sentence_id
    if len({block[0][1][key] for block in blocks}) < len(blocks):
        remark(f"values of '{key}' come back after others. Each run of adjacent rows was read as a sentence.")
    names = {name: None for _, cells in rows for name in cells}
    return [(block[0][0], {name: [cells.get(name) for _, cells in block] for name in names}) for block in blocks]


def _words_of(cell: Any, listed: bool, column: str, place: str) -> list[str]:
    if (items := list_of(cell) if listed or isinstance(cell, list) else None) is None:
        if (text := text_of(cell) or "").startswith(("['", '["')) and text.endswith("]"):
            raise ProbelineError(f"{place}: the list in '{column}' cannot be read. Write it whole, as JSON.")
        items = text.split()
    if not items or not all(words := [_word_of(item) for item in items]):
        raise ProbelineError(f"{place}: '{column}' has an empty word. Fill it in, or remove the row.")
    return words


def _word_of(cell: Any) -> str:
    """Whitespace is a word too, where a tokenizer has made it one."""
    return cell if isinstance(cell, str) and cell.isspace() else text_of(cell) or ""


def _is_empty(cell: Any) -> bool:
    return cell in ([], "[]") or not (isinstance(cell, dict | list) or text_of(cell))


def _mostly_fit(lists: Sequence[list[Any] | None], words: list[list[str]]) -> bool:
    fits = [len(labels) == len(row) for labels, row in zip(lists, words, strict=True) if labels and len(row) > 1]
    return sum(fits) > len(fits) / 2 and 4 * len(fits) >= sum(len(row) > 1 for row in words)


def _word_labels(
    rows: list[Row], column: str, lists: list[list[Any] | None], words: list[list[str]]
) -> list[list[str | None]] | None:
    """Each row's word labels, or None unless most rows have a label for each word.

    If most do, a row that is not empty and has the wrong number of labels is an error.
    """
    lists = [
        (text_of(cells.get(column)) or "").split() if labels is None else labels
        for (_, cells), labels in zip(rows, lists, strict=True)
    ]
    if not _mostly_fit(lists, words):
        return None
    for (place, _), labels, row in zip(rows, lists, words, strict=True):
        if labels and len(labels) != len(row):
            raise ProbelineError(
                f"{place}: '{' '.join(row)[:40]}' has {len(row)} words, but {len(labels)} labels in '{column}'. "
                "Give each word one."
            )
    return [[text_of(label) for label in labels or [None] * len(row)] for labels, row in zip(lists, words, strict=True)]


def _items(cell: Any, items: list[Any] | None, column: str, place: str) -> list[Any]:
    if items is None and text_of(cell):
        raise ProbelineError(f"{place}: '{column}' is no list of spans here. Write one, or [] for none.")
    return [parts_of(item) for item in items or []]
