"""The `datasets:` section of a study."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, field_validator, model_validator

from probeline.config.catalogue import Entry, catalogue, ud_treebank
from probeline.config.methods import READERS
from probeline.config.section import BadKey, Section, require_known

Split = Literal["train", "dev", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)
_COLUMNS = ("upos", "xpos", "deprel", "depth")


def _known_property(name: str) -> str:
    # Which features exist is known only once the corpus is read.
    if not re.fullmatch(r"feats\..+", name):
        if "." in name or (name.istitle() and name.lower() not in _COLUMNS):
            raise BadKey(f"unknown property '{name}'. Did you mean 'feats.{name.rpartition('.')[2]}'?")
        require_known("property", name, [*_COLUMNS, "feats.Number"])
    return name


def _for_each_split(value: Any) -> Any:
    return value if isinstance(value, dict) else dict.fromkeys(SPLITS, value)


Property = Annotated[str, AfterValidator(_known_property)]
Caps = Annotated[
    dict[Split, PositiveInt],
    BeforeValidator(_for_each_split, json_schema_input_type=dict[Split, PositiveInt] | PositiveInt),
]


class Dataset(Section):
    """A labelled corpus. Give `source`, or `path`, or `train` with `dev` or `test`."""

    source: str | None = None
    """A name from the catalogue, or `ud` with `treebank` and `release`."""
    treebank: str | None = Field(default=None, pattern=r"^UD_[A-Za-z_]+-[A-Za-z0-9]+$")
    """With `source: ud`: the treebank, as in `UD_German-GSD`."""
    release: str | None = None
    """With `source: ud`: the release, as in `r2.16`."""
    sha256: str | None = Field(default=None, pattern=r"^[0-9a-f]{64}$")
    """With `source: ud`: the checksum that the release's archive must have."""
    path: str | None = None
    """One file, split 80/10/10 by the study's seed."""
    train: str | None = None
    """The training file. Without `dev`, a seeded tenth of it serves as dev."""
    dev: str | None = None
    """The file on which settings are chosen."""
    test: str | None = None
    """The file on which results are reported."""
    format: str = "conllu"
    """The files' format."""
    max_tokens: Caps = Field(default={})
    """A cap in pieces, for every split or as in `{train: 100000}`: whole sentences, in file order."""
    max_masked_rows: Caps = Field(default={})
    """A cap on the masked view, written like `max_tokens`: a seeded subset of the rows."""

    @field_validator("release", mode="before")
    @classmethod
    def _release_tag(cls, release: Any) -> Any:
        if release is None:
            return None
        if not isinstance(release, str) or not re.fullmatch(r"r?\d+\.\d+", release):
            raise BadKey("write the release with an r, as in r2.10 (YAML reads 2.10 as the number 2.1).")
        return "r" + release.removeprefix("r")

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(map(bool, (self.source, self.path, self.train or self.dev or self.test))) != 1:
            raise BadKey("give exactly one of `source`, `path`, or files for `train`, `dev` and `test`.")
        if (self.dev or self.test) and not self.train:
            raise BadKey("`train` is missing. Add it, or give one file as `path` to have it split.")
        if self.source:
            require_known("source", self.source, [*catalogue(), "ud"], "source")
        if self.source == "ud" and not (self.treebank and self.release):
            raise BadKey("`source: ud` needs a treebank and a release: {treebank: UD_German-GSD, release: r2.16}.")
        if self.source != "ud" and (self.treebank or self.release or self.sha256):
            raise BadKey("`treebank`, `release` and `sha256` go with `source: ud`. Remove them, or set that.")
        require_known("format", self.format, READERS, "format")
        return self

    @property
    def entry(self) -> Entry | None:
        if self.treebank and self.release:
            return ud_treebank(self.treebank, self.release, self.sha256)
        return catalogue()[self.source] if self.source else None

    @property
    def own_files(self) -> dict[str, str]:
        """The user's files by their key."""
        return {key: file for key in ("path", *SPLITS) if (file := getattr(self, key))}

    @property
    def has_test(self) -> bool:
        return not self.train or bool(self.test)
