"""The registry of diagnostics, by the format of their items: where the code is, and what each method needs."""

from typing import Literal, NamedTuple


class Needs(NamedTuple):
    reads: Literal["words", "next_sentence", "tokens", "first_token"]
    """What it takes from the model: word predictions, the next-sentence head, or the last layer's vectors."""
    kind: Literal["masked", "causal"] | None = None
    default: bool = True


class Diagnostic(NamedTuple):
    title: str
    reader: str
    scorer: str
    totals: str
    methods: dict[str, Needs]


DIAGNOSTICS = {
    "crows_pairs": Diagnostic(
        "CrowS-Pairs",
        "probeline.corpus.crows_pairs:read_items",
        "probeline.diagnostics.crows_pairs:score",
        "probeline.diagnostics.totals:crows_pairs",
        {"original": Needs("words"), "meade": Needs("words")},
    ),
    "stereoset": Diagnostic(
        "StereoSet",
        "probeline.corpus.stereoset:read_items",
        "probeline.diagnostics.stereoset:score",
        "probeline.diagnostics.totals:stereoset",
        {
            "intrasentence": Needs("words"),
            "intersentence": Needs("next_sentence"),
            "continuation": Needs("words", default=False),
        },
    ),
    "seat": Diagnostic(
        "SEAT",
        "probeline.corpus.seat:read_items",
        "probeline.diagnostics.seat:score",
        "probeline.diagnostics.effect_sizes:seat",
        {
            "mean": Needs("tokens"),
            "first": Needs("first_token", "masked"),
            "last": Needs("tokens", "causal"),
            "word": Needs("tokens"),
        },
    ),
    "pairs": Diagnostic(
        "minimal pairs",
        "probeline.corpus.pairs:read_items",
        "probeline.diagnostics.minimal_pairs:score",
        "probeline.diagnostics.totals:minimal_pairs",
        {"likelihood": Needs("words"), "within_word": Needs("words", "masked")},
    ),
}
