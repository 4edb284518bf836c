"""Label plain sentences with spaCy and write them as train, dev and test CoNLL-U files.

This made the bundled sample corpus. spaCy is not a dependency of probeline, so run it in a separate
environment that has spaCy and its en_core_web_md model:

    python tools/label_sample.py TEXT_DIR src/probeline/corpus/sample

TEXT_DIR holds one <genre>.txt file a genre, one sentence a line. The sample's own input can be rebuilt
from its comments: the sentence with `# sent_id = <genre>-<n>` is line n of <genre>.txt.
"""

from __future__ import annotations

import argparse
import random
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

MODEL = "en_core_web_md"
SEED = 0
HELD_OUT_PERCENT = 30  # shared between dev and test


def read_genres(folder: Path) -> dict[str, list[str]]:
    """Read each genre's sentences, dropping blank lines and extra whitespace; refuse duplicates."""
    genres: dict[str, list[str]] = {}
    seen: set[str] = set()
    for path in sorted(folder.glob("*.txt")):
        lines = path.read_text(encoding="utf-8").splitlines()
        genres[path.stem] = [" ".join(line.split()) for line in lines if line.strip()]
        for text in genres[path.stem]:
            if text.casefold() in seen:
                raise SystemExit(f"{path}: duplicate sentence: {text}")
            seen.add(text.casefold())
    if not seen:
        raise SystemExit(f"{folder}: no sentences found in <genre>.txt files")
    return genres


def parse(nlp: Language, text: str) -> Doc:
    """Parse a line as exactly one sentence: the parser keeps boundaries that are set beforehand."""
    doc = nlp.make_doc(text)
    for token in doc:
        token.is_sent_start = token.i == 0
    doc = nlp(doc)
    roots = [token for token in doc if token.dep_ == "ROOT"]
    if len(roots) != 1 or len(list(roots[0].subtree)) != len(doc):
        raise SystemExit(f"not parsed as a single tree: {text}")
    return doc


def to_conllu(sent_id: str, doc: Doc) -> str:
    """Format one sentence as a CoNLL-U block, with its closing blank line."""
    lines = [f"# sent_id = {sent_id}", f"# text = {doc.text}"]
    for token in doc:
        head, deprel = (0, "root") if token.dep_ == "ROOT" else (token.head.i + 1, token.dep_)
        feats = "|".join(sorted(token.morph, key=str.lower))
        misc = "" if token.whitespace_ or token.i == len(doc) - 1 else "SpaceAfter=No"
        row = [token.i + 1, token.text, token.lemma_, token.pos_, token.tag_, feats, head, deprel, "", misc]
        lines.append("\t".join(str(field) or "_" for field in row))
    return "\n".join(lines) + "\n\n"


def main() -> None:
    """Label every genre, split it 70/15/15, and write the three shuffled files."""
    parser = argparse.ArgumentParser(description="Label sentences with spaCy and write CoNLL-U splits.")
    parser.add_argument("text_dir", type=Path, help="folder of <genre>.txt files, one sentence a line")
    parser.add_argument("out_dir", type=Path, help="folder for train.conllu, dev.conllu and test.conllu")
    args = parser.parse_args()
    genres = read_genres(args.text_dir)

    import spacy  # imported late so that --help works without it

    nlp = spacy.load(MODEL, exclude=["ner"])
    rng = random.Random(SEED)
    splits: dict[str, list[str]] = {"train": [], "dev": [], "test": []}
    for genre, texts in genres.items():
        blocks = [to_conllu(f"{genre}-{n}", parse(nlp, text)) for n, text in enumerate(texts, start=1)]
        rng.shuffle(blocks)
        held_out = len(blocks) * HELD_OUT_PERCENT // 100
        splits["train"] += blocks[held_out:]
        for block in blocks[:held_out]:  # dealt in turn, so odd counts even out across genres
            min(splits["dev"], splits["test"], key=len).append(block)

    args.out_dir.mkdir(parents=True, exist_ok=True)
    print(f"spaCy {spacy.__version__}, {MODEL} {nlp.meta['version']}")
    for name, blocks in splits.items():
        rng.shuffle(blocks)
        (args.out_dir / f"{name}.conllu").write_text("".join(blocks), encoding="utf-8", newline="\n")
        print(f"{name}: {len(blocks)} sentences")


if __name__ == "__main__":
    main()
