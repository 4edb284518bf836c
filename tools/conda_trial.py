"""Make the environment of environment.yaml, run a study in it, and compare the tables with those of this Python.

Needs micromamba, mamba or conda. Python and the libraries that compute are held to the versions installed here.
"""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from trials import ROOT, Trial

COMPUTING = ("numpy", "pandas", "scikit-learn", "scipy", "tokenizers", "torch", "transformers")


def pins(file: Path) -> dict[str, str]:
    """The variables that make conda and pip choose this Python's versions."""
    file.write_text("".join(f"{name}=={version(name)}\n" for name in COMPUTING))
    python = f"python={sys.version_info.major}.{sys.version_info.minor}"
    variables = {"PIP_CONSTRAINT": str(file), "CONDA_PINNED_PACKAGES": python, "MAMBA_PINNED_PACKAGES": python}
    _, _, build = version("torch").partition("+")
    if build and "PIP_FIND_LINKS" not in os.environ:  # as in 2.13.0+cpu, which PyPI does not have
        variables["PIP_EXTRA_INDEX_URL"] = f"https://download.pytorch.org/whl/{build}"
    return variables


def main() -> None:
    if not (conda := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)):
        sys.exit("This needs micromamba, mamba or conda on PATH.")
    trial = Trial("conda")
    prefix = trial.folder / "environment"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= pins(trial.folder / "constraints.txt")
    create = [conda, "env", "create", "--yes", "--prefix", str(prefix), "--file", "environment.yaml"]
    with (trial.folder / "create.log").open("w") as log:
        trial.wait(subprocess.Popen(create, cwd=ROOT, env=environment, stdout=log, stderr=log))
    within = [conda, "run", "--prefix", str(prefix)]
    trial.wait(trial.start("conda", environment=environment, command=[*within, "probeline"]))
    where = [*within, "python", "-c", "import probeline; print(probeline.WORKFLOW)"]
    workflow = subprocess.check_output(where, cwd=trial.folder, env=environment, text=True).strip()
    trial.conclude(
        {
            "the workflow came from the environment": workflow.startswith(str(prefix)),
            "its PBS scripts can be run": all(
                os.access(f"{workflow}/profiles/pbs/{script}.py", os.X_OK) for script in ("submit", "status")
            ),
            **trial.same_tables("conda"),
        }
    )


if __name__ == "__main__":
    main()
