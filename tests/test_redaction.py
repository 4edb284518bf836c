"""No password and no folder of this machine is in what a user shares."""

import pytest

from probeline import redaction
from probeline.redaction import redacted


@pytest.mark.parametrize(
    "text,expected",
    [
        ("{home}/Jane Doe/bert", "…/bert"),
        ("{home}/Jane Doe/bert/", "…/bert/"),
        ("{home}/Jane Doe/seed_*/a.csv", "…/a.csv"),
        ("{home}/work/data/a.csv", "data/a.csv"),
        ("{home}/Jane Doe/probe.py:Mine", "…/probe.py:Mine"),
        ("{home}/Jane Doe/a.csv is read as x/y, like {home}/b.csv.", "…/a.csv is read as x/y, like …/b.csv."),
        ('File "{home}/Jane Doe/a.py", line 3', 'File "…/a.py", line 3'),
        ("file://{home}/Jane Doe/a.csv", "file://…/a.csv"),
        ("GET https://jane:s3@cret@hub.example/tmp/a failed", "GET https://***@hub.example/tmp/a failed"),
        ("https://hub.example/a?x=1&access_token=abc&y=2", "https://hub.example/a?x=1&access_token=***&y=2"),
        *((text, text) for text in ("/r/science", "A/B:c", "owner/tmp/model", "results/cache/a", "1 / 2", "</s>", "/")),
    ],
)
def test_folders_and_logins_go_and_other_text_stays(text, expected, tmp_path, monkeypatch):
    for name in ("Jane Doe", "work"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    assert redacted(text.format(home=tmp_path)) == expected == redacted(expected)


def test_a_password_from_the_environment_goes_wherever_it_stands(monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", "http://jane:pass/word%21@127.0.0.1")
    monkeypatch.setattr(redaction, "_secrets", redaction._secrets.__wrapped__)
    assert redacted("http://jane:pass/word%21@127.0.0.1/a with pass/word!") == "http://***@127.0.0.1/a with ***"


def test_files_of_one_name_stay_apart_and_a_name_stays_whole(tmp_path):
    checksums = {f"{tmp_path}/{language}/a.txt": language for language in ("en", "de", "fr")}
    shown = redacted(checksums, names=[f"{tmp_path}/fr/a.txt"])
    assert shown == {"…/a.txt": "en", "…/a.txt (2)": "de", f"{tmp_path}/fr/a.txt": "fr"}
