"""Every failure ends in its `error:` line, and what a user shares holds no password and no folder."""

import fcntl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec

import pytest
from workspace import MODEL, warm_environment

from probeline.api import Results
from probeline.errors import ProbelineError
from probeline.study.load import load_study, retyped, typed_overrides

PROBE = """from helper import checked
from sklearn.dummy import DummyClassifier

class Mine(DummyClassifier):
    def fit(self, x, y):
        return super().fit(checked(x), y)
"""


def probeline(space, *arguments, before=""):
    command = [sys.executable, "-Pc", f"{before}\nfrom probeline.cli import main; main()", *arguments, "study.yaml"]
    streams = {"text": True, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, cwd=space.folder, env=None if before else warm_environment(), **streams)


def last_line(result):
    last = result.stdout.splitlines()[-1]
    assert result.returncode and last.startswith("error: "), result.stdout
    return last


@pytest.fixture
def space(finished, tmp_path):
    return finished.copy(tmp_path)


def test_check_while_a_run_holds_the_folder(space):
    (locks := space.folder / ".snakemake/locks").mkdir(exist_ok=True)
    (locks / "0.output.lock").write_text(
        "\n".join(str(file.relative_to(space.folder)) for file in space.folder.glob("results/cache/data/*"))
    )
    with (space.folder / ".snakemake/probeline/alive").open() as alive:
        fcntl.flock(alive, fcntl.LOCK_SH)
        assert "another run is working in this folder" in last_line(probeline(space, "check"))


def test_a_link_to_nothing_and_no_free_byte(space):
    space.config["figures"] = {"dpi": 60}
    space.save()
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert "is full" in last_line(probeline(space, "run", before=limit))
    (space.folder / "results").rename(space.folder / "old")
    (space.folder / "results").symlink_to("unmounted")
    assert "results is a link to unmounted, which is not there" in last_line(probeline(space, "run"))


def test_an_executor_without_its_plugin(space):
    name = "flux" if find_spec("snakemake_executor_plugin_slurm") else "slurm"
    options = ["--profile", "slurm"] if name == "slurm" else ["--executor", "flux"]
    assert f"pip install snakemake-executor-plugin-{name}" in last_line(probeline(space, "run", *options))


def test_an_option_is_read_and_blamed_as_itself(space, monkeypatch):
    monkeypatch.chdir(space.folder)
    files = [space.folder / "study.yaml"]
    web = "models={web: {path: 'owner/seed_{seed}', seeds: 6}}"
    study = load_study(typed_overrides([web, "seed=3", "name='007'", "figures={titles: false}"]), files)
    assert len(study.models["web"].members("web")) == 6 and MODEL in study.models
    assert (study.seed, study.name, study.figures.titles) == (3, "007", False)
    from_python = {"m": {"revision": None, "seeds": "6"}}
    assert retyped(from_python, typed_overrides(["m={revision: None, seeds: 6}"])) == {
        "m": {"revision": None, "seeds": 6}
    }
    with pytest.raises(ProbelineError, match=r"^--config: experiments\.used\.draws: "):
        load_study(typed_overrides(["experiments={used: {draws: many}}"]), files)


@pytest.mark.slow
def test_a_users_probe_is_blamed_by_its_line_and_mended_and_leaves_no_folder_behind(space, tmp_path):
    (private := tmp_path / "Jane Doe").mkdir()
    (space.folder / "results").rename(private / "scratch")
    (space.folder / "results").symlink_to(private / "scratch")
    space.config["models"][MODEL]["path"] = str((space.folder / "tiny").rename(private / "tiny"))
    space.config["datasets"]["NA"]["dev"] = str((space.folder / "dev.conllu").rename(private / "dev.conllu"))
    where = space.config["experiments"]["where"] | {"properties": "upos", "layers": [1], "random_model": False}
    space.config["experiments"] = {"where": where | {"probes": [f"{private}/mine.py:Mine"]}}
    space.save()
    (private / "mine.py").write_text(PROBE)
    (private / "helper.py").write_text("def checked(x):\n    return x[1 / 0]")
    assert f"{private}/helper.py, line 2: " in last_line(probeline(space, "run", "-c1"))
    shared = [file.read_text() for file in (private / "scratch/logs").rglob("*.log")]
    assert any("ZeroDivisionError" in text for text in shared)

    (private / "helper.py").write_text("def checked(x):\n    return x")
    printed = probeline(space, "run", "-c1").stdout.splitlines()[-1].removeprefix("The report is at ")
    for folder in (printed.removesuffix("report.html"), private / "scratch/study"):
        assert len(Results(folder).rows("where", "dev", 1)[0]) > 100
    shared += [file.read_text(errors="replace") for file in (private / "scratch/study").rglob("*") if file.is_file()]
    assert any("…/tiny" in text for text in shared)
    assert not [text for text in shared if "Jane" in text or str(tmp_path) in text]


class Refusing(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(403)

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


@pytest.mark.slow
def test_the_hubs_password_reaches_no_log(space, tmp_path):
    space.config["models"][MODEL]["path"] = "nobody/nothing"
    space.save()
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://jane:hunter2@127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "hub")}
        result = space.snakemake("fetch", **hub)
        server.shutdown()
    (log,) = space.folder.glob("results/logs/model/nothing-*")
    assert "nobody/nothing" in last_line(result) and "127.0.0.1" in log.read_text()
    assert "hunter2" not in result.stdout + log.read_text()
