"""The cluster profiles, their scripts and the files that describe an environment. No scheduler is needed."""

import json
import os
import re
import subprocess
import tomllib
from types import SimpleNamespace

import pytest
import yaml
from snakemake.profiles import ProfileConfigFileParser
from snakemake.resources import Resource
from workspace import ROOT

from probeline.cli import snakemake_arguments

PROFILES, PROJECT = ROOT / "profiles", tomllib.loads((ROOT / "pyproject.toml").read_text())
CLUSTERS = ("slurm", "pbs", "lsf")
QUEUES = {"PROBELINE_CPU_QUEUE": "work", "PROBELINE_GPU_QUEUE": "a100"}


@pytest.fixture(autouse=True)
def alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = SimpleNamespace(user_config_dir="settings", site_config_dir="settings")
    monkeypatch.setattr("snakemake.cli.get_appdirs", lambda: folders)
    for name in (*QUEUES, "PROBELINE_QSUB_OPTIONS"):
        monkeypatch.delenv(name, raising=False)


def profile(name):
    """The options that Snakemake reads from a bundled profile."""
    with (PROFILES / name / "config.yaml").open() as file:
        return ProfileConfigFileParser().parse(file)


@pytest.fixture
def pbs(tmp_path):
    """Run the profile's submit or status command beside a command of PBS, whose text is given."""

    def run(role, argument, command, text, **variables):
        (tmp_path / command).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / command).chmod(0o755)
        environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"} | variables
        script = profile("pbs")[f"cluster-generic-{role}-cmd"]
        return subprocess.run([script, argument], env=environment, capture_output=True, text=True)

    return run


@pytest.fixture
def submit(pbs, tmp_path):
    def run(job, qsub='printf "%s\\n" "$@" > asked; echo 7.server', **variables):
        (tmp_path / "a job.sh").write_text(f"#!/bin/sh\n# properties = {json.dumps(job)}\ntrue\n")
        return pbs("submit", "a job.sh", "qsub", qsub, **variables)

    return run


@pytest.mark.parametrize("name", ["gpu", *CLUSTERS])
def test_a_bundled_profile_is_found_by_its_name_unless_a_folder_here_has_it(name, tmp_path):
    assert snakemake_arguments("run", [], ["--profile", name])[-1] == str(PROFILES / name)
    (tmp_path / name).mkdir()
    assert snakemake_arguments("run", [], ["--profile", name])[-1] == name


def test_a_profile_among_snakemakes_settings_keeps_its_meaning(tmp_path):
    for name in ("lsf", "site", "slurm"):
        (tmp_path / "settings" / name).mkdir(parents=True)
        (tmp_path / "settings" / name / "config.yaml").write_text("jobs: 3")
    found = [snakemake_arguments("run", [], ["--profile", name])[-1] for name in ("lsf", "site", "slurm", "none")]
    assert found == ["lsf", "site", str(PROFILES / "slurm"), "none"]


@pytest.mark.parametrize("name", CLUSTERS)
def test_each_cluster_profile_has_its_extra_and_the_same_limits_and_bundles(name):
    options, slurm = profile(name), profile("slurm")
    (requirement,) = PROJECT["project"]["optional-dependencies"][name]
    assert requirement.startswith(f"snakemake-executor-plugin-{options['executor']}>=")
    assert [options[key] for key in ("jobs", "cores", "retries", "latency-wait")] == ["100", "16", "2", "60"]
    assert (options["groups"], options["group-components"]) == (slurm["groups"], slurm["group-components"])
    assert not {"default-resources", "set-resources", "slurm-partition-config"} & set(options)  # the site's defaults


def test_lsf_asks_for_a_gpu_in_each_heavy_rule_that_can_use_one(monkeypatch):
    monkeypatch.setenv("PROBELINE_CPU_QUEUE", "all")  # which Snakemake would take for Python's function
    monkeypatch.setenv("PROBELINE_GPU_QUEUE", "gpu-2")
    options = profile("lsf")

    def value(expression):
        return Resource.cli_evaluator("any", expression, wildcards=None, input=None, attempt=1, async_run=None)

    def values(key):
        return {name: value(expression) for name, expression in (entry.split("=", 1) for entry in options[key])}

    rules = "".join(file.read_text() for file in ROOT.glob("rules/*.smk"))
    heavy = set(re.findall(r'resources\.threads\("(\w+)"\)', rules)) - {"layer_similarity"}
    asked = {"lsf_queue": "gpu-2", "lsf_extra": "-gpu num=1"}
    assert values("set-resources") == {f"{rule}:{name}": text for rule in heavy for name, text in asked.items()}
    assert values("default-resources") == {"lsf_queue": "all"}


@pytest.mark.parametrize(
    "job,variables,expected",
    [
        (
            {"rule": "probe", "threads": 4, "resources": {"mem_mb": 3200, "runtime": 1505, "gpu": 1}},
            QUEUES,
            "-N probe -l select=1:ncpus=4:mem=3200mb:ngpus=1 -l walltime=25:05:00 -q a100",
        ),
        (
            {"groupid": "parse", "threads": 8, "resources": {"mem_mb": 12000, "runtime": 5, "gpu": 0}},
            QUEUES | {"PROBELINE_QSUB_OPTIONS": "-A 'lab' -l place=free"},
            "-N parse -l select=1:ncpus=8:mem=12000mb -l walltime=00:05:00 -q work -A lab -l place=free",
        ),
        ({"rule": "mine", "threads": 1, "resources": {}}, {}, "-N mine -l select=1:ncpus=1"),
    ],
)
def test_pbs_is_asked_for_a_jobs_resources_in_its_own_units(job, variables, expected, submit, tmp_path):
    result, logs = submit(job, **variables), tmp_path / ".snakemake/pbs_logs"
    assert (result.returncode, result.stdout) == (0, "7.server\n") and logs.is_dir()
    always = ["-V", "-S", "/bin/sh", "-j", "oe", "-o", f"{logs}/"]
    assert (tmp_path / "asked").read_text().splitlines() == [*always, *expected.split(), "a job.sh"]


def test_a_refusal_by_pbs_fails_the_submission_with_its_reason(submit):
    result = submit({"rule": "probe", "threads": 1, "resources": {}}, qsub="echo qsub: Unknown queue >&2; exit 170")
    assert (result.returncode, result.stdout, result.stderr) == (170, "", "qsub: Unknown queue\n")


def record(*lines):
    return "printf '%s\\n' 'Job Id: 7.server' " + " ".join(f"'    {line}'" for line in lines)


def in_history(*lines):
    finished = "qstat: 7.server Job has finished, use -x or -H to obtain historical job information"
    return f'if [ "$1" != -x ]; then echo {finished} >&2; exit 35; fi; {record(*lines)}'


@pytest.mark.parametrize(
    "qstat,expected",
    [
        *((record(f"job_state = {state}"), "running") for state in "QHR"),
        (record("job_state = E", "Exit_status = 0"), "running"),
        (in_history("job_state = F", "Exit_status = 0"), "success"),
        (in_history("job_state = F", "Exit_status = 1"), "failed"),
        (in_history("job_state = F", "Exit_status = -29"), "failed"),  # over its run time
        (in_history("job_state = F"), "failed"),  # deleted in the queue
        ("echo qstat: Unknown Job Id 7.server >&2; exit 153", "success"),  # the outputs then decide
        ("echo qstat: cannot connect to server >&2; exit 255", "running"),
    ],
)
def test_the_state_of_a_pbs_job(qstat, expected, pbs):
    result = pbs("status", "7.server", "qstat", qstat)
    assert (result.returncode, result.stdout) == (0, f"{expected}\n")
    assert ("cannot connect" in result.stderr) == ("cannot connect" in qstat)


def test_the_conda_environment_has_the_packages_python_and_every_executor():
    python, _, pip = yaml.safe_load((ROOT / "environment.yaml").read_text())["dependencies"]
    assert python.startswith(f"python{PROJECT['project']['requires-python']}")
    (package,) = pip["pip"]
    assert set(package.removeprefix(".[").removesuffix("]").split(",")) == set(CLUSTERS)


def test_the_image_is_given_all_that_the_wheel_is_built_from():
    copied = re.findall(r"(?m)^ +(\S+) /opt/source/$", (ROOT / "apptainer.def").read_text())
    included = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    assert set(copied) == {*included, "src", "pyproject.toml", "README.md", "LICENSE"}
