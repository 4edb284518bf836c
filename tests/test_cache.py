"""`probeline cache`."""

import fcntl
import shutil
from contextlib import chdir

import pytest

from probeline.errors import ProbelineError
from probeline.files import sha256
from probeline.store.space import shown_size
from probeline.study.cache import account_of_cache


@pytest.fixture
def space(finished, tmp_path):
    return finished.copy(tmp_path)


def account(space, prune=False):
    with chdir(space.folder):
        return [" ".join(line.split()) for line in account_of_cache(prune)]


def files_of(space):
    return {file: sha256(file) for file in (space.folder / "results").rglob("*") if file.is_file()}


def test_the_account_adds_up_and_a_needed_cache_loses_nothing(space):
    dumps = sum(file.stat().st_size for file in space.folder.glob("results/cache/activations/*/*"))
    header, study, total = account(space)
    assert header.startswith("needed by dumps") and study.startswith(f"study {shown_size(dumps)} ")
    assert total.removeprefix("in all") == study.removeprefix("study")
    before = files_of(space)
    assert account(space, prune=True)[0].startswith("Removed 0 ") and files_of(space) == before


def test_pruning_takes_only_the_dumps_that_neither_the_config_nor_the_tables_need(space):
    space.config["experiments"]["where"]["random_model"] = False
    space.save()
    space.run("used")
    assert not any(line.startswith("no study") for line in account(space))  # the table of `where` is the old one
    space.run()
    unneeded = list(space.folder.glob("results/cache/activations/tiny-random-*"))
    assert sum("tiny-random-" in line for line in account(space)) == len(unneeded) == 3
    kept = {file: content for file, content in files_of(space).items() if file.parent not in unneeded}
    assert space.probeline("cache", "--prune").stdout.startswith("Removed 3 ")
    assert files_of(space) == kept and not space.planned()


def test_without_any_study_the_fits_and_trained_models_still_stay(space):
    shutil.rmtree(space.folder / "results/study")
    (trained := space.folder / "results/cache/trained/m-0123456789abcdef/4").mkdir(parents=True)
    (trained / "model.safetensors").write_text("weights")
    kept = {file: content for file, content in files_of(space).items() if file.parent.parent.name != "activations"}
    account(space, prune=True)
    assert files_of(space) == kept


def test_nothing_is_pruned_during_a_run(space):
    with (space.folder / ".snakemake/probeline/alive").open() as held:
        fcntl.flock(held, fcntl.LOCK_SH)
        with pytest.raises(ProbelineError, match="a run is working in this folder"):
            account(space, prune=True)
