"""The part of a split that a job reads. The job's key is made from it, and the job is given no other labels."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from probeline.corpus.annotation import Annotation
from probeline.corpus.concept import Concept, OtherProperties
from probeline.corpus.sentence import column_named


@dataclass(frozen=True)
class Extract:
    """By default, it is the text alone: the sentences, and which of them belong together."""

    properties: tuple[str, ...] | None = ()
    """None stands for all."""
    structure: bool = False
    """Whether it has the heads, and the labelled spans and pairs of its properties."""
    places: bool = False
    """Whether it says where each sentence stands in the dataset's files."""
    rival_of: tuple[Concept, OtherProperties] | None = None
    """With this, training also keeps the property within whose strata the concept's erasure is repeated."""

    def of_text(self, text: Mapping[str, Any]) -> list[Any]:
        places = ("numbers", "source_lengths", "source_counts") if self.places else ()
        return [text[key] for key in ("split", "sentences", *places)]

    def of_labels(self, annotation: Annotation) -> Annotation:
        rival = self.rival_in(annotation)
        properties = None if self.properties is None else (*self.properties, *filter(None, [rival]))

        def structure(whole: dict[str, Any] | None) -> dict[str, Any] | None:
            return whole | {"edges": _among(whole["edges"], properties)} if whole and self.structure else None

        extract = Annotation(
            split=annotation["split"],
            text=annotation["text"],
            words=annotation["words"],
            texts=annotation["texts"],
            clusters=annotation["clusters"],
            labels=[_among(labels, properties) for labels in annotation["labels"]],
            structure=list(map(structure, annotation["structure"])),
        )
        if "groups" in annotation:
            extract["groups"] = annotation["groups"]
        if "read" in annotation:
            extract["read"] = annotation["read"]
        if rival and self.rival_of:
            extract["rival"] = rival, self.rival_of[1].is_quantity(rival)
        return extract

    def rival_in(self, annotation: Annotation) -> str | None:
        if not self.rival_of or annotation["split"] != "train":
            return None
        from probeline.corpus.association import associations, rival_among  # which imports pandas

        return rival_among(associations(annotation, *self.rival_of))


def columns_for(properties: Collection[str], columns: Collection[str]) -> list[str]:
    """Find the columns that hold these properties. That of `upos=NOUN` is `upos`."""
    found = (column_named(name, columns) or column_named(name.partition("=")[0], columns) for name in properties)
    return sorted({column for column in found if column})


def _among(columns: dict[str, Any], properties: Collection[str] | None) -> dict[str, Any]:
    return columns if properties is None else {name: columns[name] for name in columns_for(properties, columns)}
