"""A paper that is made of what a study writes for one."""

import re
import shutil
import subprocess

import pytest


def require_printable(study, tmp_path):
    """Compile a two-column article of all that the study's folder has for a paper, with only the packages named."""
    if not (shutil.which("pdflatex") and shutil.which("bibtex")):
        pytest.skip("needs pdflatex and bibtex on PATH")
    files = [
        *sorted(study.glob("latex/*.tex"), key=lambda file: file.stem != "methods"),
        *sorted(study.glob("[ef]*/**/*.tex")),
    ]
    needs = dict.fromkeys(re.search(r"% Needs (.*)", file.read_text())[1] for file in files)
    body = (
        rf"\input{{{file.relative_to(study)}}}" + r"\clearpage" * (place % 8 == 7) for place, file in enumerate(files)
    )
    article = [r"\documentclass[twocolumn]{article}", *needs, r"\begin{document}\sloppy", *body]
    article += [r"\bibliographystyle{plainnat}\bibliography{latex/references}", r"\end{document}"]
    folder = shutil.copytree(study, tmp_path / "article", ignore=shutil.ignore_patterns("tables", ".*"))
    (folder / "main.tex").write_text("\n".join(article))
    latex = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "main"]
    for command in (latex, ["bibtex", "main"], latex, latex):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0 and "Warning--" not in done.stdout, done.stdout[-2000:]
    log = (folder / "main.log").read_text(errors="replace")
    assert not re.findall(r".*(?:Overfull|too large|undefined|multiply defined|Missing character).*", log)
    return files
