"""Text as LaTeX, and files that say which packages they need."""

from collections.abc import Sequence
from pathlib import Path

from pylatexenc import latexencode

from probeline.exhibits.config import NARROW
from probeline.files import atomic
from probeline.store.unrecorded import SIGNATURE

# Only pylatexenc's rules for ASCII are used. The others turn Greek into mathematics and Cyrillic into commands
# that need another font encoding.
_ASCII = {code: command for code, command in latexencode.get_builtin_uni2latex_dict().items() if code < 128}
_ADDED = str.maketrans(
    {"[": "{[}", "]": "{]}", "*": "{*}"}  # after \\, these would be read as its options
    | {"|": r"\textbar", '"': r"\textquotedbl", "`": r"\textasciigrave", "\n": " ", "−": "$-$", "±": r"$\pm$"}
    | {"–": "--", "—": "---", "“": "``", "”": "''", "‘": "`", "’": "'", "²": r"\textsuperscript{2}", "…": r"\dots"}
)
_ENCODER = latexencode.UnicodeToLatexEncoder(
    conversion_rules=[latexencode.UnicodeToLatexConversionRule(latexencode.RULE_DICT, _ASCII | _ADDED)],
    replacement_latex_protection="braces-after-macro",
    unknown_char_warning=False,
)
_LAST_LATIN = "ž"  # pdfLaTeX has the letters up to this one


def escaped(text: str) -> str:
    return _ENCODER.unicode_to_latex(text)


def needing(packages: Sequence[str], body: str) -> str:
    """Put before `body` the lines that the document's preamble must have."""
    needs = f"% Needs \\usepackage[T1]{{fontenc}} \\usepackage{{{','.join(packages)}}}\n"
    if foreign := sorted({letter for letter in body if letter > _LAST_LATIN}):
        needs += f"% pdfLaTeX lacks {' '.join(foreign[:8])}: use LuaLaTeX or XeLaTeX, with a font that has them.\n"
    return needs + body


def write_tex(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(f"{SIGNATURE}.\n{text}", encoding="utf-8")


def floating(kind: str, is_wide: bool, content: Sequence[str], caption: str, label: str) -> str:
    """A `figure` or `table`, across both columns if it `is_wide`."""
    name = kind + "*" * is_wide
    lines = [rf"\begin{{{name}}}", r"\centering", *content, rf"\caption{{{escaped(caption)}}}"]
    return "\n".join([*lines, rf"\label{{{kind[:3]}:{label}}}", rf"\end{{{name}}}", ""])


def figure_snippet(picture: str, label: str, caption: str, inches: float) -> str:
    """The figure has its own size, so that its type has too, unless the line or the page is smaller."""
    width = rf"\ifdim {inches:.3f}in>\linewidth \linewidth\else {inches:.3f}in\fi"
    content = rf"\includegraphics[width={width}, height=0.8\textheight, keepaspectratio]{{{picture}}}"
    return needing(["graphicx"], floating("figure", inches >= NARROW, [content], caption, label))
