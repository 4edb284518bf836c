"""What jobs ask of a cluster or of several GPUs. No scheduler is needed."""

from types import SimpleNamespace

import pytest
from workspace import ROOT, Workspace

from probeline import devices
from probeline.config.load import load_study
from probeline.plan.machine import Machine
from probeline.plan.workflow import Plan


def test_local_gpus_are_shared_out(finished, tmp_path):
    space = finished.copy(tmp_path)
    del space.config["compute"]
    space.save()
    options = ("-n", "--forcerun", "eraser", "intervention", "--profile", ROOT / "profiles/gpu")
    jobs = space.run(*options, cores=8, CUDA_VISIBLE_DEVICES="0,3").split("\nrule ")[1:]
    asking = {job.partition(":")[0] for job in jobs if "gpu=1" in job and "threads: 4" in job}
    assert asking == {"eraser", "intervention"}
    assert "no GPU is visible" in space.snakemake(*options, CUDA_VISIBLE_DEVICES="").stdout.splitlines()[-1]


def test_each_process_claims_a_gpu_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(devices, "_held", held := [])
    assert [devices.claim(3) for _ in range(3)] == [0, 1, 2]
    held[0].release()
    assert devices.claim(3) == 0


def requests(study, **overrides):
    plan = Plan(load_study(overrides, [ROOT / "studies" / study]), Machine(16, cluster=True))
    for (rule, name), job in plan.jobs.items():
        wildcards, own, threads = SimpleNamespace(name=name), plan.resources.of(rule), plan.resources.threads(rule)
        threads = threads(wildcards) if callable(threads) else threads
        asked = [(own["mem_mb"](wildcards, attempt), own["runtime"](wildcards, threads, attempt)) for attempt in (1, 2)]
        yield job, threads, asked, own["gpu"](wildcards)


@pytest.mark.parametrize("study", sorted(one.name for one in (ROOT / "studies").glob("*.yaml")))
def test_every_job_of_the_shipped_studies_asks_for_something_sensible_and_more_on_retry(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _, threads, ((memory, minutes), again), gpu in requests(study):
        assert 1 <= threads <= 16 and 1500 <= memory < 64_000 and 5 <= minutes < 2880 and not gpu
        assert again == (2 * memory, 2 * minutes)


def test_requests_follow_the_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    jobs = list(requests("amnesic-paper.yaml"))
    parts = [one for one in jobs if one[0].rule == "activations_part"]
    assert parts and {job.settings["rows"]["view"] for job, *_ in parts} == {"masked"}
    whole = [threads for job, threads, *_ in jobs if job.rule == "activations" and "parts" not in job.inputs]
    assert min(threads for _, threads, *_ in parts) > max(whole) > 1
    jobs_on_gpu = list(requests("amnesic-paper.yaml", compute={"device": "cuda"}))
    on_gpu = {job.rule for job, *_, gpu in jobs_on_gpu if gpu}
    assert on_gpu == {"activations", "activations_part", "probe", "eraser", "intervention"}
    with_sgd = [
        gpu
        for job, *_, gpu in jobs_on_gpu
        if job.settings.get("method", {}).get("settings", {}).get("classifier") == "sgd"
    ]
    assert with_sgd and not any(with_sgd)


def test_only_the_profile_makes_a_cluster_and_a_dry_run_binds_nothing(tmp_path):
    (tmp_path / "study.yaml").write_text((ROOT / "config.yaml").read_text())
    space = Workspace(tmp_path)
    on_cluster = space.run("-n", "--resources", "cluster=1", "--config", "compute={job_tokens: 2000}")
    assert "runtime=" in on_cluster and "rule activations_part" in on_cluster
    local = space.run("-n", "--jobs", "2")
    assert "runtime=" not in local and "activations_part" not in local and "threads: 2" in local
