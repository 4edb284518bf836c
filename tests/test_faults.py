"""Each fault, through the real Snakemake, ends in the table of an undisturbed run. The model brings its own code."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import h5py
import numpy as np
import pandas as pd
import pytest
import yaml
from builders import sample_text
from safetensors.numpy import save_file
from workspace import ROOT, Workspace, jobs_in

from probeline.errors import ProbelineError
from probeline.files import sha256
from probeline.jobs import recovery
from probeline.jobs.compute import Compute
from probeline.jobs.graph import Graph
from probeline.jobs.mending import damaged_outputs
from probeline.jobs.model_jobs import ModelJob, TrainJob
from probeline.models.config import Recipe
from probeline.models.model import LanguageModel
from probeline.store.dump import resume_point, write_dump
from probeline.store.records import write_json
from probeline.store.table import read_table

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("faults")]
DATA = ("\n\n".join(sample_text("train").split("\n\n")[:150]) + "\n\n").encode()
TARGET = "results/study/tables/e.tsv"
CODE = """
import os, pathlib, resource, torch, transformers

class FaultyConfig(transformers.BertConfig):
    model_type = "faulty"

class FaultyModel(transformers.BertForMaskedLM):
    config_class = FaultyConfig

    def forward(self, input_ids, attention_mask, **others):
        fault, shards = os.environ.get("FAULT"), [*pathlib.Path().glob("results/cache/activations/.*train*/shard-*")]
        if fault == "memory" and input_ids.numel() > 100:
            raise torch.OutOfMemoryError("CUDA out of memory")
        if fault == "kill" and len(shards) >= 3:
            os.killpg(0, 9)
        if fault == "disk" and len(shards) >= 3:
            resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))
        return super().forward(input_ids=input_ids, attention_mask=attention_mask, **others)
"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        answer = self.server.answers.pop(0) if self.server.answers else 200
        self.send_response(200 if answer == "cut" else answer)
        self.send_header("Content-Length", str(len(DATA)))
        self.end_headers()
        self.wfile.write(DATA[:500] if answer == "cut" else DATA)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.answers = []
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture(scope="module")
def fetched(tmp_path_factory, folder_of, server):
    folder = tmp_path_factory.mktemp("faults") / "work"
    model = shutil.copytree(folder_of("bert"), folder / "tiny")
    (model / "faulty.py").write_text(CODE)
    classes = {"AutoConfig": "faulty.FaultyConfig", "AutoModelForMaskedLM": "faulty.FaultyModel"}
    config = json.loads((model / "config.json").read_text()) | {"model_type": "faulty", "auto_map": classes}
    (model / "config.json").write_text(json.dumps(config | {"architectures": ["FaultyModel"]}))
    study = {
        "models": {"m": {"path": "tiny", "trust_remote_code": True}},
        "datasets": {"d": {"source": "served"}},
        "experiments": {"e": {"kind": "probe", "models": "m", "datasets": "d", "properties": "upos", "split": "dev"}},
        "compute": {"threads": 1, "shard_mb": 0.1},
    }
    study["experiments"]["e"] |= {"random_model": False, "layers": [2]}
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    file = {"url": f"http://127.0.0.1:{server.server_port}/all.conllu", "sha256": hashlib.sha256(DATA).hexdigest()}
    space = Workspace(folder)
    space.edit_code(
        "corpus/catalogue.yaml", yaml.safe_dump({"served": {"title": "t", "licence": "l", "files": {"path": file}}})
    )
    assert {job.partition(":")[0] for job in jobs_in(space.run("fetch"))} == {"download", "model"}
    return space


def copy_of(space, folder):
    copy = space.copy(folder)
    copy.root = space.root
    return copy


@pytest.fixture(scope="module")
def undisturbed(fetched, server, tmp_path_factory):
    """Made as on a node without a network."""
    server.answers[:] = [404]
    (space := copy_of(fetched, tmp_path_factory.mktemp("undisturbed"))).run(TARGET, HF_HUB_OFFLINE="1")
    assert server.answers.pop() == 404
    return space


def same_table(space, undisturbed):
    assert not list(space.folder.rglob("*.partial"))
    return space.table("e").read_bytes() == undisturbed.table("e").read_bytes()


def test_code_that_comes_with_a_model_runs_only_when_the_config_asks(fetched, tmp_path):
    folder = shutil.copytree(fetched.folder / "tiny", tmp_path / "tiny")
    (folder / "faulty.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for model_type in ("faulty", "bert"):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | {"model_type": model_type}))
        with pytest.raises(ProbelineError, match="trust_remote_code: true"):
            LanguageModel(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("fault", ["kill", "disk"])
def test_an_extraction_goes_on_after_its_last_whole_shard(fault, fetched, undisturbed, tmp_path):
    space = copy_of(fetched, tmp_path)
    result = space.snakemake(TARGET, cores=1, FAULT=fault)
    if fault == "kill":
        assert result.returncode == -9 and any(space.folder.glob(".snakemake/locks/*"))
    else:
        assert "is full" in result.stdout.splitlines()[-1] and "Traceback" not in result.stdout
    shards = {
        file.name: file.stat().st_mtime_ns for file in space.folder.glob("results/cache/activations/.*train*/shard*")
    }
    space.run(TARGET)
    (dump,) = space.folder.glob("results/cache/activations/[!.]*train*")
    assert 3 <= len(shards) < len([*dump.glob("shard*")])
    assert shards == {name: (dump / name).stat().st_mtime_ns for name in shards}
    assert same_table(space, undisturbed)


def test_a_server_that_fails_and_recovers_and_files_that_were_cut_short(undisturbed, server, tmp_path):
    space = copy_of(undisturbed, tmp_path)
    for pattern in (
        "downloads/[!.]*",
        "data/[!.]*dev*.labels.json",
        "activations/*train*/shard-00001.h5",
        "probes/[!.]*",
    ):
        (file,) = (space.folder / "results/cache").glob(pattern)
        file.write_bytes(file.read_bytes()[:1000])
    space.table("e").unlink()
    server.answers[:] = [503, "cut", 500, 503]
    assert "the server answered 503. Try again later" in (failed := space.snakemake(TARGET).stdout).splitlines()[-1]
    server.answers[:] = ["cut"]
    assert "activations:tiny-all-train-unmasked-word" in jobs_in(failed + space.run(TARGET))
    assert same_table(space, undisturbed) and not server.answers


def test_too_little_disk_is_refused_before_any_dump(fetched, undisturbed, tmp_path):
    space = copy_of(fetched, tmp_path)
    space.config["compute"]["keep_free_gb"] = 1e9
    space.save()
    result = space.snakemake(cores=1)
    size = sum(file.stat().st_size for file in undisturbed.folder.glob("results/cache/activations/*/shard*"))
    need = float(result.stdout.splitlines()[-1].partition("2 further dumps need ")[2].split()[0])
    assert need == pytest.approx(size / 1e6, abs=0.1) and not any(
        "activations" in job for job in jobs_in(result.stdout)
    )
    space.config["compute"]["keep_free_gb"] = 0
    space.save()
    space.run(TARGET)
    assert same_table(space, undisturbed)


def test_a_dump_from_several_jobs_and_a_streamed_fit_change_no_digit(fetched, undisturbed, tmp_path):
    space = copy_of(fetched, tmp_path)
    space.config["compute"] |= {"job_tokens": 700, "memory_mb": 0.4}
    space.save()
    assert sum(count for job, count in jobs_in(space.run(TARGET)).items() if job.startswith("activations_part")) > 1
    shards = [sorted(one.folder.glob("results/cache/activations/*/shard*")) for one in (space, undisturbed)]
    assert [file.read_bytes() for file in shards[0]] == [file.read_bytes() for file in shards[1]]
    assert same_table(space, undisturbed) and not list(space.folder.glob("results/cache/parts/[!.]*"))
    space.config["compute"] |= {"job_tokens": 300, "shard_mb": 0.05}
    space.save()
    assert not jobs_in(space.run("-n", TARGET))


def test_too_little_memory_shrinks_the_batch(fetched, undisturbed, tmp_path):
    space = copy_of(fetched, tmp_path)
    assert "going on with batches of" in space.run(TARGET, FAULT="memory")
    ours, theirs = (read_table(one.table("e")).rows for one in (space, undisturbed))
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-4)


def test_a_dump_goes_on_only_from_its_own_unbroken_shards(tmp_path):
    def interrupted():
        yield from ({"0": np.full((2, 1), number)} for number in range(3))
        raise KeyboardInterrupt

    folder, partial = tmp_path / "dump", tmp_path / ".dump.partial"
    assert resume_point(folder, "weights") == 0
    with pytest.raises(KeyboardInterrupt):
        write_dump(folder, {}, interrupted(), "float32", {}, resume=True)
    assert resume_point(folder, "weights") == 6
    (partial / "shard-00001.h5").write_bytes(b"cut")
    assert resume_point(folder, "weights") == 2 and len([*partial.glob("shard*")]) == 1
    assert resume_point(folder, "other weights") == 0


def test_zeroed_bytes_are_found_and_a_dry_run_deletes_nothing(undisturbed, tmp_path):
    space = copy_of(undisturbed, tmp_path)
    (shard,) = space.folder.glob("results/cache/activations/*train*/shard-00001.h5")
    with h5py.File(shard) as file:
        start = file["layers/2"].id.get_chunk_info(0).byte_offset + 100
    whole = shard.read_bytes()
    shard.write_bytes(whole[:start] + bytes(1280) + whole[start + 1280 :])
    files = sorted(space.folder.glob("results/**/*"))
    assert f"{shard.parent.name} is damaged" in space.run("-n", TARGET)
    assert sorted(space.folder.glob("results/**/*")) == files

    (shard.parent / "index.h5").chmod(0o644)  # as when a disk loses bytes, no time stamp now points at the shard
    assert "was damaged, and has been removed" in space.snakemake(TARGET, "--forcerun", "probe").stdout.splitlines()[-1]
    space.run(TARGET, "--forcerun", "probe")
    assert shard.read_bytes() == whole and same_table(space, undisturbed)


def test_pruned_checkpoints_are_no_damage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = Graph("study", ROOT / "scripts")
    base = graph.add(ModelJob(path="base", dtype="float32"), "base").output
    inputs = {"manifest": base, "model_path": "base", "text": None, "labels": None}
    folder = graph.add(TrainJob(**inputs, training=Recipe(steps=2), seed=0, kept=[1, 2], compute=Compute()), "a").output
    for step in "12":
        (folder / step).mkdir(parents=True)
        save_file({"weights": np.ones(9)}, folder / step / "model.safetensors")
    last = folder / "2/model.safetensors"
    manifest = graph.add(ModelJob(path=str(last.parent), dtype="float32", trained=folder, step="2"), "a").output
    write_json(manifest, "manifest", {"files": {last.name: sha256(last)}})
    shutil.rmtree(folder / "1")
    assert not [*damaged_outputs(graph)]
    for spoilt in (last.read_bytes()[:-8] + bytes(8), last.read_bytes()[:-8]):
        last.write_bytes(spoilt)
        assert {*damaged_outputs(graph)} == {folder}


def test_the_lock_of_a_living_run_stays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(recovery, "_held", held := [])
    recovery.sign_in(lift_stale_locks=True)
    (lock := tmp_path / ".snakemake/locks/0.output.lock").parent.mkdir()
    lock.touch()
    for host, lifted in ((None, False), ("another host", False), ("this", True)):
        with monkeypatch.context() as patch:
            if host == "another host":
                patch.setattr("socket.gethostname", lambda: "elsewhere")
            recovery.sign_in(lift_stale_locks=True)
        assert lock.exists() != lifted
        for file in held:
            file.close()
