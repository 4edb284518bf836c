"""Imports run one way (docs/architecture.md)."""

import ast
import subprocess
import sys

from probeline.corpus.catalogue import PACKAGE

ROWS = [
    {"errors", "limits"},
    {"files", "seeds", "decoding", "redaction"},
    {"recovery", "devices", "failures", "written"},
    {"stats", "job", "launch"},
    {"config", "reliability"},
    {"corpus", "store"},
    {"models"},
    {"probes", "given"},
    {"erasers"},
    {"training", "diagnostics"},
    {"experiments"},
    {"measures", "overview"},
    {"figures", "report"},
    {"plan"},
    {"api", "redraw"},
    {"cli"},
]


def test_a_package_imports_only_from_rows_above_its_own():
    row = {name: number for number, names in enumerate(ROWS) for name in names}
    for file in PACKAGE.rglob("[!_]*.py"):
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_bytes())):
            assert not (isinstance(node, ast.Import) and "probeline" in ast.unparse(node)), f"{file}: use `from`"
            if isinstance(node, ast.ImportFrom) and node.module.startswith("probeline."):
                other = node.module.split(".")[1]
                assert other == own or row[other] < row[own], f"{file} imports {node.module}"


def imports_of(*modules):
    code = f"import sys, {', '.join(f'probeline.{module}' for module in modules)}; print(*sys.modules)"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()


def test_fits_need_no_transformers_and_tables_no_torch():
    assert "transformers" not in imports_of("experiments.probing", "experiments.erasure", "erasers.inlp")
    assert "torch" not in imports_of(
        *(
            f"experiments.{name}"
            for name in ("tabulation", "diagnostic_table", "reliability_table", "diagnostic_check")
        ),
        *("diagnostics.effect_sizes", "figures.gallery", "report.page"),
    )
