"""Each job's time and memory against its estimate, in the default study and in one of ten times its size.

Every job gets one thread and a process of its own, as on a cluster. `python benchmarks/estimates.py 10` runs one size.
"""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

from probeline.corpus.catalogue import PACKAGE
from probeline.corpus.download import download
from probeline.files import remove
from probeline.store.tsv import read_tsv

ROOT = Path(__file__).resolve().parents[1]
MOST_TOO_MUCH = 3
HEAVY = ("model", "activations", "probe", "eraser", "intervention", "diagnostic", "yardstick")


def write_study(folder: Path, size: int) -> None:
    """A larger study takes its sentences from the English Web Treebank, and its pairs from BLiMP."""
    study = yaml.safe_load((ROOT / "config.yaml").read_text()) | {"compute": {"threads": 1}}
    if size > 1:
        blimp, pairs = yaml.safe_load((PACKAGE / "corpus/catalogue.yaml").read_text())["blimp_agreement"], []
        for file in blimp["files"]["path"]:
            download(blimp["base"] + file["url"], file["sha256"], folder / file["url"])
            pairs += (folder / file["url"]).read_text().splitlines(keepends=True)[: 30 * size]
        (folder / "pairs.jsonl").write_text("".join(pairs))
        tokens = {"train": 10_000 * size, "dev": 2_200 * size, "test": 2_200 * size}
        study["datasets"] = {"sample": {"source": "ud_en_ewt", "max_tokens": tokens}, "pairs": {"path": "pairs.jsonl"}}
    (folder / "config.yaml").write_text(yaml.safe_dump(study))


def ratios(folder: Path) -> pd.DataFrame:
    """Each job's estimates, as multiples of what it used. A download runs where Snakemake does, and has none."""
    files = (file for file in folder.glob("results/logs/**/*.tsv") if file.parent.name != "download")
    jobs = pd.concat(read_tsv(file).assign(rule=file.parent.name) for file in files)
    return jobs.assign(time=jobs.estimated_s / jobs.s, memory=jobs.estimated_mb / (jobs.max_rss * 2**20 / 1e6))


def holds(size: int) -> bool:
    remove(folder := ROOT / f"results/cache/benchmarks/estimates-{size}")
    folder.mkdir(parents=True)
    write_study(folder, size)
    command = [str(Path(sys.executable).with_name("probeline")), "run", "--cores", "1"]
    subprocess.run(command, cwd=folder, env=os.environ | {"PROBELINE_FORK": "0"}, check=True)
    jobs = ratios(folder)
    print(f"\nThe default study times {size}: {len(jobs)} jobs, {jobs.s.sum() / 60:.0f} min. Estimate / use:")
    print(jobs.groupby("rule")[["time", "memory"]].agg(["min", "max"]).round(2), flush=True)
    heavy = jobs[jobs.rule.isin(HEAVY)]
    return (
        jobs[["time", "memory"]].min(axis=None, skipna=False) >= 1
        and heavy[["time", "memory"]].max(axis=None) <= MOST_TOO_MUCH
    )


def main() -> None:
    if missed := [size for size in map(int, sys.argv[1:] or ["1", "10"]) if not holds(size)]:
        raise SystemExit(f"an estimate is too low, or over {MOST_TOO_MUCH} times too high, at the sizes {missed}")


if __name__ == "__main__":
    main()
