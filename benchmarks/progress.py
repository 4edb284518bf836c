"""How far the share that `probeline run` shows for the default study is from the share of its time."""

import re
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from race import require


def main() -> None:
    command, began, lines = [str(Path(sys.executable).with_name("probeline")), "run"], time.monotonic(), []
    with tempfile.TemporaryDirectory() as folder:
        run = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        for line in run.stdout or ():
            lines.append((time.monotonic() - began, line))
            print(f"{lines[-1][0]:5.0f} s {line}", end="", flush=True)
        if run.wait():
            raise SystemExit("the study failed")
        total = time.monotonic() - began
    shown = [(100 * moment / total, int(found[1])) for moment, line in lines if (found := re.match(r" *(\d+)%", line))]
    # A share stands until the next line, so it is furthest off at one end of that time.
    spans = ((max(start, 20), end, share) for (start, share), (end, _) in pairwise([*shown, (100, 100)]) if end > 20)
    print(f"\nThe default study, in {total:.0f} s")
    require("lines", len(lines), 60)
    require("points off, after the first fifth", max(abs(share - at) for *ends, share in spans for at in ends), 15)


if __name__ == "__main__":
    main()
