"""Downloads, against a server on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import pytest

from probeline.corpus.download import download
from probeline.errors import ProbelineError

DATA = b"some data\n" * 100
SHA256 = hashlib.sha256(DATA).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        answer = self.server.answers.pop(0)
        self.send_response(answer if isinstance(answer, int) else 200)
        self.send_header("Content-Length", str(len(DATA)))
        self.end_headers()
        self.wfile.write({"cut": DATA[:50], "corrupt": DATA.upper()}.get(answer, DATA))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("PROBELINE_MIRROR", raising=False)
    monkeypatch.setattr("pooch.core.time", Mock())  # no waiting between attempts
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.host = f"127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def test_a_download_survives_passing_faults(server, tmp_path):
    server.answers = [503, "cut", "corrupt", 200]
    download(f"http://{server.host}/a/b", SHA256, tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == DATA


def test_a_download_has_the_permissions_of_any_new_file(server, tmp_path):
    server.answers = [200]
    download(f"http://{server.host}/a/b", None, tmp_path / "file")
    (tmp_path / "other").touch()
    assert (tmp_path / "file").stat().st_mode == (tmp_path / "other").stat().st_mode


@pytest.mark.parametrize(
    "answers,checksum,message",
    [
        ([404] * 4, SHA256, "answered 404"),
        (["corrupt"] * 4, SHA256, "SHA-256"),
        (["cut"] * 4, None, "connection failed"),
    ],
)
def test_a_failed_download_leaves_nothing(answers, checksum, message, server, tmp_path):
    server.answers = list(answers)
    with pytest.raises(ProbelineError, match=f"could not download .*{message}.*PROBELINE_MIRROR"):
        download(f"http://{server.host}/a/b", checksum, tmp_path / "file")
    assert not server.answers and not list(tmp_path.iterdir())


def test_the_mirror_comes_first_and_is_verified(server, tmp_path, monkeypatch):
    server.answers = [200]
    copy = tmp_path / "mirror" / server.host / "a" / "b"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(DATA)
    monkeypatch.setenv("PROBELINE_MIRROR", str(tmp_path / "mirror"))
    download(f"http://{server.host}/a/b", SHA256, tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == DATA and server.answers
    copy.write_bytes(DATA[1:])
    with pytest.raises(ProbelineError, match="is corrupt"):
        download(f"http://{server.host}/a/b", SHA256, tmp_path / "other")
    assert not (tmp_path / "other").exists()
