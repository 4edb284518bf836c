"""Write the bundled `sample_agreement`: a subject, a phrase with another noun, and the verb in both numbers.

The words are model-chosen, and each choice is made independently of the others.
"""

import csv
import random
import sys
from pathlib import Path

from probeline.corpus.catalogue import PACKAGE

SPLITS = {"train": 2400, "dev": 100, "test": 250}
NUMBERS = ("singular", "plural")
DETERMINERS = [("The", "The"), ("Our", "Our"), ("Her", "Her"), ("This", "These"), ("That", "Those"), ("One", "Two")]
# Few enough for each fold of a fresh probe to meet them all.
SUBJECTS = """
actor artist author boy cat customer dancer doctor dog driver farmer friend girl guest kid lawyer manager nurse officer
pilot player singer soldier student teacher writer
"""
PREPOSITIONS = ["near", "behind", "beside", "by", "at", "from"]
PLACES = """
bank bar boat bridge building camp car castle desk door farm fence garden gate hill hospital hotel house lake market
museum office park restaurant river road school shop station store table tower train tree truck wall window
"""
VERBS = [("is", "are"), ("was", "were"), ("has", "have")]


def main(path: Path) -> None:
    draws, pairs = random.Random(0), dict[str, tuple[str, ...]]()
    while len(pairs) < sum(SPLITS.values()):
        plural, other = draws.randrange(2), draws.randrange(2)
        subject = f"{draws.choice(DETERMINERS)[plural]} {draws.choice(SUBJECTS.split())}{'s' * plural}"
        start = f"{subject} {draws.choice(PREPOSITIONS)} the {draws.choice(PLACES.split())}{'s' * other}"
        verbs, paradigm = draws.choice(VERBS), "nouns alike" if plural == other else "nouns differ"
        pairs[start] = f"{start} {verbs[plural]}", f"{start} {verbs[1 - plural]}", NUMBERS[plural], paradigm
    splits = [split for split, count in SPLITS.items() for _ in range(count)]
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(["sentence_good", "sentence_bad", "number", "paradigm", "split"])
        rows.writerows([*pair, split] for pair, split in zip(pairs.values(), splits, strict=True))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else PACKAGE / "corpus" / "sample" / "agreement.csv")
