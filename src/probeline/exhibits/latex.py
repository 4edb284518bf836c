"""A short table as LaTeX."""

from pylatexenc import latexencode

from probeline.exhibits.summary import Number, Summary

PROSE = 40  # characters, from which a column's text is wrapped
# Only pylatexenc's rules for ASCII are used. The others turn Greek into mathematics and Cyrillic into commands
# that need another font encoding.
_ASCII = {code: command for code, command in latexencode.get_builtin_uni2latex_dict().items() if code < 128}
_ADDED = str.maketrans(
    {"[": "{[}", "]": "{]}", "*": "{*}"}  # after \\, these would be read as its options
    | {"|": r"\textbar", "`": r"\textasciigrave", "\n": " ", "−": "$-$", "–": "--", "“": "``", "”": "''"}
)
_ENCODER = latexencode.UnicodeToLatexEncoder(
    conversion_rules=[latexencode.UnicodeToLatexConversionRule(latexencode.RULE_DICT, _ASCII | _ADDED)],
    replacement_latex_protection="braces-after-macro",
    unknown_char_warning=False,
)


def escaped(text: str) -> str:
    return _ENCODER.unicode_to_latex(text)


def latex(table: Summary, name: str, caption: str, intervals: bool = False) -> str:
    def cell(value: str | Number) -> str:
        if isinstance(value, str):
            return escaped(value)
        return escaped(value.text) + rf" {{\scriptsize ({escaped(value.interval)})}}" * bool(
            intervals and value.interval
        )

    def row(cells: list[str | Number]) -> str:
        return " & ".join(map(cell, cells)) + r" \\"

    def column(heading: str) -> str:
        if isinstance(table.lines[0][heading], Number):
            return "r"
        return "p{6cm}" if max(len(line[heading]) for line in table.lines) > PROSE else "l"

    header = table.header
    lines = [
        "% Needs the packages booktabs and graphicx.",
        r"\begin{table*}",
        r"\centering\small\setlength{\tabcolsep}{3pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(map(column, header))}}}",
        r"\toprule",
        row([*header]),
        r"\midrule",
        *(row([line[heading] for heading in header]) for line in table.lines),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{escaped(caption)}}}",
        rf"\label{{tab:{name}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
