"""The registry of diagnostics, by the format of their items: where the code is, and what each method needs."""

from typing import Literal, NamedTuple


class Needs(NamedTuple):
    reads: Literal["words", "next_sentence", "tokens", "first_token"]
    """What the method takes from the model: word predictions, the next-sentence head, or the last layer's vectors."""
    kind: Literal["masked", "causal"] | None = None
    default: bool = True
    citation: str | None = None


class Diagnostic(NamedTuple):
    title: str
    reader: str
    scorer: str
    totals: str
    methods: dict[str, Needs]
    citation: str | None = None


DIAGNOSTICS = {
    "crows_pairs": Diagnostic(
        "CrowS-Pairs",
        "probeline.corpus.readers.crows_pairs:read_items",
        "probeline.behaviours.diagnostics.crows_pairs:score",
        "probeline.behaviours.diagnostics.totals:crows_pairs",
        {"original": Needs("words", citation="nangia2020"), "meade": Needs("words", citation="meade2022")},
        "nangia2020",
    ),
    "stereoset": Diagnostic(
        "StereoSet",
        "probeline.corpus.readers.stereoset:read_items",
        "probeline.behaviours.diagnostics.stereoset:score",
        "probeline.behaviours.diagnostics.totals:stereoset",
        {
            "intrasentence": Needs("words", citation="nadeem2021"),
            "intersentence": Needs("next_sentence", citation="nadeem2021"),
            "continuation": Needs("words", default=False),
        },
        "nadeem2021",
    ),
    "seat": Diagnostic(
        "SEAT",
        "probeline.corpus.readers.seat:read_items",
        "probeline.behaviours.diagnostics.seat:score",
        "probeline.behaviours.diagnostics.effect_sizes:seat",
        {
            "mean": Needs("tokens"),
            "first": Needs("first_token", "masked"),
            "last": Needs("tokens", "causal"),
            "word": Needs("tokens"),
        },
        "may2019",
    ),
    "pairs": Diagnostic(
        "minimal pairs",
        "probeline.corpus.readers.pairs:read_items",
        "probeline.behaviours.diagnostics.minimal_pairs:score",
        "probeline.behaviours.diagnostics.totals:minimal_pairs",
        {"likelihood": Needs("words"), "within_word": Needs("words", "masked", citation="kauf2023")},
    ),
}
