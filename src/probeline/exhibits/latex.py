"""A short table as LaTeX."""

from probeline.exhibits.summary import Number, Summary

PROSE = 40  # characters, from which a column's text is wrapped
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # which \\ would read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {"−": "$-$", "–": "--", "“": "``", "”": "''"}
)


def escaped(text: str) -> str:
    return text.translate(_ESCAPES)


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
