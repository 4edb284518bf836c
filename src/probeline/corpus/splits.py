"""Read one split of a corpus from its files or from a treebank's archive."""

import pkgutil
import re
import tarfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from probeline.config.shares import WHOLE, Share, share_of
from probeline.corpus.decoding import decode
from probeline.corpus.sentence import Labels, Sentence
from probeline.errors import ProbelineError, suggest
from probeline.seeds import uniform

Corpus = list[tuple[Sentence, Labels]]
_SPLIT_NAMES = {"train": "train", "dev": "dev", "test": "test", "training": "train", "testing": "test"}
_SPLIT_NAMES |= dict.fromkeys(("val", "valid", "validation", "development"), "dev")


@dataclass(frozen=True)
class Reading:
    """How a dataset's files become a split."""

    reader: str
    """`module:function`"""
    options: dict[str, Any] = field(default_factory=dict)
    split: str = "train"
    share: Share = WHOLE
    seed: int | None = None
    split_column: str | None = None
    split_by: str | None = None
    shuffle: bool = False


def read_files(files: list[tuple[Path, str]], reading: Reading) -> Corpus:
    """`files` are paths, each with its name for messages."""
    corpus = [item for path, name in files for item in _parse(path.read_bytes(), name, reading)]
    return _take(corpus, files[0][1], reading.share, reading)


def read_archive(path: Path, name: str, reading: Reading) -> Corpus:
    """A split of a Universal Dependencies release, where a large split comes as several files."""
    members: dict[str, dict[str, bytes]] = {}
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                match = re.fullmatch(r"[^/]+/([^/]+-ud-(train|dev|test)[^/]*\.conllu)", member.name)
                if match and (file := archive.extractfile(member)):
                    members.setdefault(match[2], {})[match[1]] = file.read()
    except (tarfile.TarError, EOFError, zlib.error, OSError) as error:
        raise ProbelineError(f"{name}: the archive is damaged ({error}). Delete {path} and run again.") from error
    if "test" not in members:
        raise ProbelineError(f"{name} holds no *-ud-test.conllu file. Check the treebank and the release.")
    source, share = share_of(reading.split, members)
    files = sorted(members[source].items())
    corpus = [item for file, data in files for item in _parse(data, f"{name}: {file}", reading)]
    words = [word for sentence, _ in corpus for word in sentence.words]
    if words.count("_") > len(words) / 2:
        raise ProbelineError(
            f"{name} is published without its text. Merge the text in as its README says, "
            "and name the resulting files as `train`, `dev` and `test`."
        )
    return _take(corpus, name, share, reading)


def clusters_of(corpus: Corpus, split_by: str | None) -> list[int]:
    """For each sentence, the unit that is resampled: itself, or its `split_by` group."""
    if split_by is None:
        return list(range(len(corpus)))
    numbers: dict[str | None, int] = {}
    return [numbers.setdefault(labels[split_by][0], len(numbers)) for _, labels in corpus]


def _parse(data: bytes, name: str, reading: Reading) -> Corpus:
    corpus = list(pkgutil.resolve_name(reading.reader)(decode(data, name), name, **reading.options))
    if not corpus:
        raise ProbelineError(f"{name} holds no sentence. Check that it is the right file.")
    return corpus


def _column(corpus: Corpus, name: str, column: str, key: str) -> list[str]:
    values = []
    for sentence, labels in corpus:
        if column not in labels:
            raise ProbelineError(f"{name} has no column '{column}' for `{key}`. {suggest(column, labels)}")
        if (value := labels[column][0]) is None:
            raise ProbelineError(f"{name}: '{sentence.text[:60]}' has no '{column}', which `{key}` needs. Fill it in.")
        values.append(value)
    return values


def _take(corpus: Corpus, name: str, share: Share, reading: Reading) -> Corpus:
    seed, texts = reading.seed or 0, [sentence.text for sentence, _ in corpus]
    units = _column(corpus, name, reading.split_by, "split_by") if reading.split_by else texts
    if reading.split_column:
        given = [value.lower() for value in _column(corpus, name, reading.split_column, "split_column")]
        if unknown := set(given) - set(_SPLIT_NAMES):
            raise ProbelineError(f"{name}: '{min(unknown)}' in `split_column` is no split. Write train, dev or test.")
        splits = [_SPLIT_NAMES[value] for value in given]
        source, share = share_of(reading.split, {*splits, "train"})
        if source not in splits:
            raise ProbelineError(f"{name} has no {source} row in `split_column`. Add some, or remove that key.")
        kept = [place for place, split in enumerate(splits) if split == source]
        corpus, units = [corpus[place] for place in kept], [units[place] for place in kept]
    if tuple(share) != WHOLE:
        # Distinct texts are dealt out, so that copies of a sentence stay on one side.
        distinct = sorted(set(units), key=lambda unit: uniform(seed, "split", unit))
        chosen = set(distinct[round(share[0] * len(distinct)) : round(share[1] * len(distinct))])
        if not chosen:
            what = "groups" if reading.split_by else "sentences"
            raise ProbelineError(f"{name} has too few {what} to split ({len(distinct)}). Use a larger file.")
        corpus = [item for item, unit in zip(corpus, units, strict=True) if unit in chosen]
    if reading.shuffle:
        corpus = [corpus[place] for place in sorted(range(len(corpus)), key=lambda n: uniform(seed, "shuffle", n))]
    return corpus
