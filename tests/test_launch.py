"""A forked job behaves as a plain one."""

import os
import subprocess
import sys

import pytest

from probeline.jobs.launch import FOLDER, KILLED

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="jobs fork on Linux only")


@pytest.fixture
def launch(tmp_path, tmp_path_factory):
    sockets = tmp_path_factory.mktemp(f"s-{os.getpid()}-")

    def start(code, **environment):
        (tmp_path / "script.py").write_text(f"import os, sys, time\n{code}")
        command = [sys.executable, "-m", "probeline.jobs.launch", tmp_path / "script.py", "job file", "log"]
        environment = os.environ | {FOLDER: str(sockets)} | environment
        return subprocess.Popen(command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    yield start
    sockets.rename(sockets.with_name(f"{sockets.name}-ended"))


def test_jobs_share_a_parent_only_if_their_environments_are_equal(launch):
    code = "print(os.getppid(), os.environ['OMP_NUM_THREADS'], sys.argv[1:])"
    one, again, other = (launch(code, OMP_NUM_THREADS=count).communicate()[0] for count in "112")
    assert one == again and one.endswith(" 1 ['job file', 'log']\n") and other.split()[1] == "2"
    assert len({one.split()[0], other.split()[0], str(os.getpid())}) == 3


def test_a_job_runs_in_its_launchers_folder(launch, tmp_path, monkeypatch):
    code, parents = "print(os.getppid(), os.getcwd())", set()
    for folder in (tmp_path, tmp_path.parent):
        monkeypatch.chdir(folder)
        parent, place = launch(code).communicate()[0].split()
        assert place == str(folder)
        parents.add(parent)
    assert len(parents) == 1


@pytest.mark.parametrize(
    "code,status", [("", 0), ("sys.exit(3)", 3), ("1 / 0", 1), ("os.kill(os.getpid(), 9)", KILLED)]
)
def test_the_status_comes_back(launch, code, status):
    job = launch(code)
    assert ("ZeroDivisionError" in job.communicate()[0], job.returncode) == (status == 1, status)


def test_a_job_ends_with_its_launcher(launch):
    job = launch("print('begun', flush=True); time.sleep(60); print('went on')")
    assert job.stdout.readline() == "begun\n"
    job.kill()
    assert job.communicate()[0] == ""


def test_without_a_place_for_sockets_the_job_runs_by_itself(launch):
    assert launch("print(os.getppid())", **{FOLDER: "/absent"}).communicate()[0] == f"{os.getpid()}\n"
