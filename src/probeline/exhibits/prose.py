"""Text with citations, from which the report's paragraph on methods is made."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from probeline.settings.method import Method


class Cite(NamedTuple):
    key: str


Text = list[str | Cite]


def listed(items: Iterable[Text | str]) -> Text:
    texts = [[item] if isinstance(item, str) else item for item in items]
    joints = ["", *[", "] * (len(texts) - 2), " and "]
    return [part for joint, item in zip(joints, texts, strict=False) for part in (joint, *item)]


def cited(key: str | None) -> Text:
    return [Cite(key)] if key else []


def described(methods: Iterable[Method], ran: Collection[str]) -> list[Text]:
    """Describe each of a config's methods whose name is among `ran`, without repeating a description."""
    texts: list[Text] = [[method.description, *cited(method.citation)] for method in methods if method.label in ran]
    return [text for place, text in enumerate(texts) if text not in texts[:place]]
