"""Make the environment of environment.yaml, run a study in it, and compare the tables with those of this Python.

Needs micromamba, mamba or conda.
"""

import os
import shutil
import subprocess
import sys

from trials import ROOT, Trial


def main() -> None:
    if not (conda := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)):
        sys.exit("This needs micromamba, mamba or conda on PATH.")
    trial = Trial("conda")
    prefix = trial.folder / "environment"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"CONDA_OVERRIDE_CUDA": "", "PIP_NO_COMPILE": "0"}  # torch's CPU build; to pip, 0 means no compiling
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
            **trial.close_tables("conda", 1e-4),
        }
    )


if __name__ == "__main__":
    main()
