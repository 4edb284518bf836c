"""A user's probe or measure, with the modules beside it."""

import sys

import pytest

from probeline.errors import ProbelineError
from probeline.jobs.fingerprints import Fingerprints
from probeline.jobs.running import _require_planned_methods
from probeline.kinds.probe.check_jobs import MeasureCodeCheck
from probeline.settings import own_code

FILES = {
    "mine.py": "import helper, json\ndef mine():\n    from tools.late import LATE\n    return helper.VALUE, LATE",
    "helper.py": "from deeper import VALUE",
    "deeper.py": "VALUE = 1",
    "tools/__init__.py": "",
    "tools/late.py": "from .later import LATE",
    "tools/later.py": "LATE = 1",
    "unused.py": "",
}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", sys.dont_write_bytecode)

    def write(folder, value=1):
        for name, text in FILES.items():
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / name).write_text(text.replace("= 1", f"= {value}"))
        return f"{tmp_path / folder}/mine.py:mine"

    return write


def test_each_file_gets_the_modules_beside_it_as_they_are_now(write):
    for folder, value in (("a", 1), ("b", 2), ("a", 3)):
        assert own_code.load(write(folder, value))() == (value, value)


@pytest.mark.parametrize("as_module", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_the_key_holds_every_module_that_is_imported(name, as_module, write, tmp_path, monkeypatch):
    code, fingerprints = write("a"), Fingerprints(tmp_path / "memo")
    if as_module:
        monkeypatch.syspath_prepend(tmp_path / "a")
        code = "mine:mine"
    before = own_code.checksum_of(code, fingerprints.content)
    assert before == own_code.checksum_of(write("moved"), fingerprints.content)
    _require_planned_methods(job := MeasureCodeCheck(method=code, checksums=[before]))
    (tmp_path / "a" / name).write_text(FILES[name] + "\nMENDED = 1")
    assert (job.method.checksum(fingerprints.content) == before) == (name == "unused.py")
    if name != "unused.py":
        with pytest.raises(ProbelineError, match="changed while"):
            _require_planned_methods(job)
