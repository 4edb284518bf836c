"""What other programs on the machine cost a fit that takes all cores, with a job's settings and with the defaults."""

import os
import subprocess
import sys
from contextlib import ExitStack

from probeline.jobs.launch import WAITING

FIT = """
import time
import numpy as np
from probeline.api import LeaceEraser, LinearProbe, MlpProbe

draws = np.random.default_rng(0)
y = draws.integers(17, size=8000)
x = (0.1 * draws.normal(size=(17, 768))[y] + draws.normal(size=(8000, 768))).astype(np.float32)
MlpProbe(max_epochs=1).fit(x[:500], y[:500])  # for its imports
began = time.perf_counter()
for method in (LinearProbe(), MlpProbe(max_epochs=3), LeaceEraser()):
    method.fit(x, y)
print(time.perf_counter() - began)
"""


def seconds(settings: dict[str, str], rivals: int) -> float:
    environment = {name: value for name, value in os.environ.items() if "THREAD" not in name and name not in WAITING}
    with ExitStack() as stack:
        for _ in range(rivals):
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        return float(subprocess.check_output([sys.executable, "-c", FIT], env=environment | settings))


def main() -> None:
    counts = sorted({0, 1, os.cpu_count() or 1})
    print(f"\nA linear probe, an MLP and LEACE, beside {', '.join(map(str, counts))} busy processes")
    for name, settings in {"probeline": WAITING, "threads that spin": {}}.items():
        print(f"  {name:<44}" + "".join(f"{seconds(settings, rivals):8.1f} s" for rivals in counts), flush=True)


if __name__ == "__main__":
    main()
