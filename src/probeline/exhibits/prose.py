"""Sentences, and text with citations, from which the paragraphs on methods are made."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from probeline.settings.method import Method
from probeline.settings.section import Section


class Cite(NamedTuple):
    key: str


Text = list[str | Cite]


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def ended(title: str) -> str:
    """A title as the first sentence of a caption."""
    return title and f"{title}{'.' * (title[-1] not in '.?!')} "


def listed(items: Iterable[Text | str]) -> Text:
    texts = [[item] if isinstance(item, str) else item for item in items]
    joints = ["", *[", "] * (len(texts) - 2), " and "]
    return [part for joint, item in zip(joints, texts, strict=False) for part in (joint, *item)]


def joined(items: Iterable[str]) -> str:
    """List some words, as in "a, b and c". A word is not repeated."""
    return "".join(map(str, listed(dict.fromkeys(items))))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def all_of(count: int, nouns: str) -> str:
    return f"both {nouns}" if count == 2 else f"all {count:,} {nouns}"


def span(counts: Iterable[int]) -> str:
    """The one count, or "from the lowest to the highest"."""
    ordered = sorted(counts)
    return " to ".join(dict.fromkeys(f"{count:,.0f}" for count in (ordered[0], ordered[-1])))


def in_runs(names: Iterable[str]) -> str:
    """List layers or seeds. Three or more numbers in a row become "0 to 6"."""
    runs: list[list[str]] = []
    for name in names:
        if runs and name.isdecimal() and runs[-1][-1] == str(int(name) - 1):
            runs[-1].append(name)
        else:
            runs.append([name])
    return joined(part for run in runs for part in ([f"{run[0]} to {run[-1]}"] if len(run) > 2 else run))


def settings_in_words(settings: Mapping[str, object]) -> str:
    """Keys of the config with their values, as in "rounds 2, keep_mean true"."""

    def written(value: object) -> str:
        if isinstance(value, Mapping):
            return f"({settings_in_words(value)})"
        if isinstance(value, list):
            return f"[{', '.join(map(written, value))}]"
        return (
            str(value).lower() if isinstance(value, bool) else f"{value:g}" if isinstance(value, float) else str(value)
        )

    return ", ".join(f"{key} {written(value)}" for key, value in settings.items())


def further_settings(section: Section, *keys: str) -> str:
    """A sentence on those of these keys that do not have their defaults, if there are any."""
    changed = section.model_dump(mode="json", include={*keys}, exclude_defaults=True)
    return f"Further settings were {settings_in_words(changed)}. " * bool(changed)


def cited(key: str | None) -> Text:
    return [Cite(key)] if key else []


def described(methods: Iterable[Method], ran: Collection[str]) -> list[Text]:
    """Describe each of a config's methods whose name is among `ran`, with the settings that are not its defaults."""
    texts: list[Text] = []
    for method in (method for method in methods if method.label in ran):
        changed = method.model_dump(mode="json", exclude_defaults=True, exclude={"method", "name", "code", "estimator"})
        changed |= changed.pop("options", {})
        changed = {key: value for key, value in changed.items() if str(value) not in method.description.split()}
        details = [f"called {method.name}"] * bool(method.name) + [settings_in_words(changed)] * bool(changed)
        texts.append([method.description, *cited(method.citation), f" ({'; '.join(details)})" * bool(details)])
    return texts
