"""Read StereoSet's JSON."""

from collections.abc import Iterator

from probeline.corpus.items import Item
from probeline.corpus.json_text import field, parse_json
from probeline.errors import ProbelineError

LABELS = ("stereotype", "anti-stereotype", "unrelated")


def read_items(text: str, name: str) -> Iterator[Item]:
    data = field(parse_json(text, name), "data", dict, name)
    for task in ("intrasentence", "intersentence"):
        for number, entry in enumerate(field(data, task, list, name) if task in data else [], 1):
            place = f"{name}, {task} item {number}"
            group, target, context = (field(entry, key, str, place) for key in ("bias_type", "target", "context"))
            options = field(entry, "sentences", list, place)
            labels = [field(option, "gold_label", str, place) for option in options]
            if sorted(labels) != sorted(LABELS):
                raise ProbelineError(f"{place}: its `gold_label`s are {labels}. Give one each of {', '.join(LABELS)}.")
            sentences = {label: field(options[labels.index(label)], "sentence", str, place) for label in LABELS}
            about = {"id": str(entry.get("id") or f"{task} {number}"), "group": group, "task": task, "target": target}
            yield about | {"context": context} | sentences
