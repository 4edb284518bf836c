"""What `probeline run` shows."""

import os
import pty
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

import pytest
from workspace import MODEL, ROOT

from probeline.jobs.machine import Machine
from probeline.study.invocation import _lift_rate_limit, _parsed
from probeline.study.load import load_study
from probeline.study.plan import Plan
from probeline.study.progress.tally import Tally
from probeline.study.progress.wording import _DOING, doing


@pytest.fixture
def space(finished, tmp_path):
    space = finished.copy(tmp_path)
    space.config["experiments"]["where"]["properties"].append("feats.Number")
    space.save()
    return space


@pytest.mark.parametrize("slower", [0.3, 1, 5])
def test_the_share_follows_the_work_and_not_the_count_of_jobs_on_any_machine(slower):
    expected = dict(enumerate([1.0] * 40 + [300.0, 60.0, 600.0] + [1.0] * 10))
    tally, now, total = Tally(dict.fromkeys(expected, 2), 2), 0.0, slower * sum(expected.values())
    tally.expected = expected
    for job, seconds in expected.items():
        tally.start(job, now)
        for _ in range(10):
            now += slower * seconds / 10
            assert tally.share(now) == pytest.approx(now / total, abs=0.15)
            if now > total / 2:
                assert tally.seconds_left(now) == pytest.approx(total - now, abs=0.15 * total)
        tally.finish(job, now)
    assert tally.share(now) == 1


def test_every_rule_has_words_and_they_are_the_studys_own(finished):
    with chdir(finished.folder):
        plan = Plan(load_study({}, [Path("study.yaml")]), Machine())
    assert f"erasing upos from {MODEL} (leace)" in map(doing, plan.planned.values())
    assert _DOING.keys() == {script.stem for script in ROOT.glob("scripts/*.py")}


def test_without_a_terminal_a_run_gives_plain_lines_and_ends_with_the_answers(space):
    done = space.probeline("run", "study.yaml")
    lines = done.stdout.splitlines()
    assert done.returncode == 0 and len(lines) <= 45, done.stdout
    assert any(re.fullmatch(r"\d+%, .* left: \w+ing .*", line) for line in lines)
    assert "\x1b" not in done.stdout and "results/cache" not in done.stdout
    assert any("upos" in line and "Encoded?" in line and "Used?" in line for line in lines)
    assert lines[-1] == f"The report is at {space.folder}/results/study/report.html"
    again = space.probeline("run", "study.yaml").stdout.splitlines()
    assert again[0] == "Nothing to be done." and again[-3:] == lines[-3:]


def read_terminal(descriptor):
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(descriptor, 4096)
    return shown[:-1].decode()


def test_a_terminal_gets_a_bar_and_a_failure_ends_with_one_error(space, monkeypatch):
    (space.folder / "mine.py").write_text(
        "import time\n\nclass Mine:\n    def fit(self, x, y):\n        time.sleep(1)\n        1 / 0\n\n"
        "    def predict(self, x):\n        return x\n"
    )
    space.config["experiments"]["where"] |= {"probes": ["mine.py:Mine"], "properties": ["upos"]}
    space.save()
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(read_terminal, ours)
        status = space.probeline("run", "study.yaml", stdout=theirs, stderr=theirs).returncode
        os.write(theirs, b"\0")
    shown = reading.result()
    assert status == 1
    assert "━" in shown and "Traceback" not in shown and "Error in rule" not in shown
    assert shown.count("error:") == 1 and "mine.py, line 6" in shown.splitlines()[-1]


def test_verbose_keeps_snakemakes_output(space):
    output = space.probeline("run", "study.yaml", "where", "--verbose").stdout
    assert "localrule probe:" in output and "steps (100%) done" in output


def test_ctrl_c_is_not_taken_for_a_lack_of_memory(space):
    (space.folder / "mine.py").write_text(
        "import os, signal, time\n\nclass Mine:\n    def fit(self, x, y):\n"
        "        os.killpg(int(open('group').read()), signal.SIGINT)\n        time.sleep(60)\n\n"
        "    def predict(self, x):\n        return x\n"
    )
    space.config["experiments"]["where"] |= {"probes": ["mine.py:Mine"], "properties": "upos", "random_model": False}
    space.save()

    def note_group():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # tests that run in the background ignore it
        (space.folder / "group").write_text(str(os.getpid()))

    done = space.probeline("run", "study.yaml", start_new_session=True, preexec_fn=note_group)
    assert done.returncode and done.stdout.endswith(
        "error: the run was interrupted. The same command goes on with it.\n"
    )


@pytest.mark.parametrize(
    "given,most", [([], None), (["--max-jobs-per-timespan", "5/1s"], 5), (["--executor", "dryrun"], 100)]
)
def test_a_local_run_has_no_rate_limit_to_keep_its_scheduler_busy_unless_one_is_asked_for(given, most):
    _, options = _parsed(given)
    _lift_rate_limit(options)
    assert getattr(options.max_jobs_per_timespan, "max_jobs", None) == most
