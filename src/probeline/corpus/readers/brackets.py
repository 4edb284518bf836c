"""Read constituency trees in Penn Treebank brackets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from probeline import limits
from probeline.corpus.sentence import Edge, Labels, Sentence, Structured, lines_of
from probeline.corpus.spacing import as_written
from probeline.corpus.tags import add_coarse_tags
from probeline.errors import ProbelineError

_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}", "\\/": "/", "\\*": "*"}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))
_ROOTS = ("ROOT", "TOP")


class _Node(NamedTuple):
    line: int
    first: int  # the number of words before it
    parts: list[str | None]  # its label and word; None for each child


def unescape(word: str) -> str:
    """Undo the treebank's escapes, such as -LRB- for a bracket."""
    return _ESCAPE.sub(lambda match: _ESCAPES[match[0]], word)


def phrase_labels(starts: list[bool], ends: list[bool]) -> Labels:
    return {
        "phrase_start": ["yes" if start else "no" for start in starts],
        "phrase_end": ["yes" if end else "no" for end in ends],
    }


def constituents(phrases: list[Edge]) -> list[Edge]:
    """Drop roots and function tags, and keep the top of each unary chain. `phrases` must be in closing order."""
    tops = {spans[0]: re.sub(r"(?<=.)[-=].*", "", label) for spans, label in phrases if label not in _ROOTS}
    return [Edge([span], label) for span, label in sorted(tops.items())]


def read(text: str, name: str) -> list[tuple[Sentence, Labels]]:
    """A word starts or ends a phrase if it is the first or last of a constituent above the tags. Traces are dropped."""
    corpus = list(_trees(text, name))
    add_coarse_tags([labels for _, labels in corpus])
    return corpus


def _tokens(text: str, name: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines_of(text, name), 1):
        if not line.startswith("*x*"):  # the copyright banner of the Penn Treebank's files
            yield from ((number, token) for token in re.findall(r"[()]|[^() \t]+", line))


def _trees(text: str, name: str) -> Iterator[tuple[Sentence, Labels]]:
    stack: list[_Node] = []
    leaves: list[tuple[str, str]] = []
    phrases: list[Edge] = []
    for line, token in _tokens(text, name):
        if token == "(":
            if stack:
                _require_label(stack, name)
                stack[-1].parts.append(None)
            if len(stack) == limits.TREE_DEPTH:
                raise ProbelineError(
                    f"{name}, line {stack[0].line}: this tree is over {limits.TREE_DEPTH:,} deep. Balance its brackets."
                )
            stack.append(_Node(line, len(leaves), []))
        elif not stack:
            raise ProbelineError(f"{name}, line {line}: '{token}' stands outside any tree. Balance the brackets.")
        elif token != ")":
            stack[-1].parts.append(token)
        else:
            match (node := stack.pop()).parts:
                case ["-NONE-", str()]:
                    pass
                case [str(tag), str(word)]:
                    leaves.append((tag, unescape(word)))
                case [_, *children] if not any(children) and None in node.parts:
                    if len(leaves) > node.first:
                        phrases.append(Edge([(node.first, len(leaves))], node.parts[0] or _ROOTS[0]))
                case _:
                    raise ProbelineError(
                        f"{name}, line {node.line}: expected (TAG word) or (LABEL subtrees). "
                        "Give each word a tag, and write brackets in the text as -LRB- and -RRB-."
                    )
            if not stack and leaves:
                yield _sentence(leaves, phrases)
                leaves, phrases = [], []
    if stack:
        raise _unclosed(stack, name)


def _require_label(stack: list[_Node], name: str) -> None:
    """A root inside a tree means that the next tree has begun, so the current tree lacks a closing bracket."""
    parts = stack[-1].parts
    if len(stack) > 1 and (not parts or (parts[0] in _ROOTS and stack[0].parts[0] is not None)):
        raise _unclosed(stack, name)


def _unclosed(stack: list[_Node], name: str) -> ProbelineError:
    return ProbelineError(f"{name}, line {stack[0].line}: the tree that starts here is never closed. Add its ')'.")


def _sentence(leaves: list[tuple[str, str]], phrases: list[Edge]) -> tuple[Sentence, Labels]:
    starts, ends = ({phrase.spans[0][side] - side for phrase in phrases} for side in (0, 1))
    places = range(len(leaves))
    labels = phrase_labels([place in starts for place in places], [place in ends for place in places])
    labels["xpos"] = [tag for tag, _ in leaves]
    return as_written([word for _, word in leaves]), Structured(labels, {"phrase": constituents(phrases)})
