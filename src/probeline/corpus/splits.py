"""Read one split of a corpus from a file or from a treebank's archive."""

import codecs
import pkgutil
import re
import tarfile
import zlib
from pathlib import Path

from probeline.config.shares import Share, share_of
from probeline.corpus.sentence import Labels, Sentence
from probeline.errors import ProbelineError
from probeline.seeds import uniform

Corpus = list[tuple[Sentence, Labels]]


def read_file(path: Path, name: str, reader: str, share: Share, seed: int | None) -> Corpus:
    """The sentences in `share` of the file, which messages call `name`. `reader` is `module:function`."""
    return _take(_parse(path.read_bytes(), name, reader), name, share, seed)


def read_archive(path: Path, name: str, reader: str, split: str, seed: int) -> Corpus:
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
    source, share = share_of(split, members)
    files = sorted(members[source].items())
    corpus = [item for file, data in files for item in _parse(data, f"{name}: {file}", reader)]
    words = [word for sentence, _ in corpus for word in sentence.words]
    if words.count("_") > len(words) / 2:
        raise ProbelineError(
            f"{name} is published without its text. Merge the text in as its README says, "
            "and name the resulting files as `train`, `dev` and `test`."
        )
    return _take(corpus, name, share, seed)


def _parse(data: bytes, name: str, reader: str) -> Corpus:
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ProbelineError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    corpus = list(pkgutil.resolve_name(reader)(text, name))
    if not corpus:
        raise ProbelineError(f"{name} holds no sentence. Check that it is the right file.")
    return corpus


def _take(corpus: Corpus, name: str, share: Share, seed: int | None) -> Corpus:
    if seed is None:
        return corpus
    # Distinct texts are dealt out, so that copies of a sentence stay on one side.
    texts = sorted({sentence.text for sentence, _ in corpus}, key=lambda text: uniform(seed, "split", text))
    chosen = set(texts[round(share[0] * len(texts)) : round(share[1] * len(texts))])
    if not chosen:
        raise ProbelineError(f"{name} has too few sentences to split ({len(texts)}). Use a larger file.")
    return [item for item in corpus if item[0].text in chosen]
