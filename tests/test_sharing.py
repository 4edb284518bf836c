"""Summary tables are shared without the corpus's text, and still give the study's figures and answers."""

import gzip
import re
import shutil

import pytest
from builders import sample_text

from probeline.errors import ProbelineError
from probeline.report.redraw import redraw
from probeline.store.records import read_json, write_json
from probeline.store.sharing import share


def words_in(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    contents = (gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes() for file in files)
    return {word for content in contents for word in re.findall(r"[a-z]+", content.decode("latin-1"))}


def test_shared_tables_hold_no_noun_of_the_corpus_and_give_the_same_figures_and_answers(finished, tmp_path):
    study = finished.folder / "results/study"
    scored = "\n\n".join(sample_text("test").split("\n\n")[:50])
    nouns = {*re.findall(r"(?m)^\d+\t([a-z]{5,})\t[^\t]*\tNOUN\t", scored)}
    shared = share(study, tmp_path)
    assert len(nouns) > 20 and nouns <= words_in(study / "tables")
    assert nouns & words_in(shared) <= {"items", "penalties", "verdict"}  # which are words of ours too

    redraw(tmp_path)
    drawn = [file.relative_to(study) for file in study.glob("figures/*/*")]
    assert drawn and [file for file in drawn if (study / file).read_bytes() != (tmp_path / file).read_bytes()] == []
    assert not (tmp_path / "set-aside").exists()
    answers = [read_json(folder / "tables/study.json", "outline")["answers"] for folder in (study, tmp_path)]
    assert answers[0] and answers[0] == answers[1]


def test_nothing_is_overwritten_and_no_edited_table_is_passed_on(finished, tmp_path):
    study = tmp_path / "study"
    shutil.copytree(finished.folder / "results/study/tables", study / "tables")
    with pytest.raises(ProbelineError, match="tables is there already"):
        share(study, study)
    verdicts = study / "tables/used/verdicts.tsv"
    verdicts.write_text(verdicts.read_text().replace("leace", "other"))
    with pytest.raises(ProbelineError, match=r"verdicts\.tsv was cut short or changed"):
        share(study, tmp_path / "paper")
    verdicts.unlink()
    with pytest.raises(ProbelineError, match=r"verdicts\.tsv is missing or damaged"):
        share(study, tmp_path / "paper")
    assert list(tmp_path.glob("paper/*")) == []


def test_quotations_of_the_data_and_exhibits_of_its_text_stay_behind(finished, tmp_path):
    tables = shutil.copytree(finished.folder / "results/study/tables", tmp_path / "study/tables")
    quoting = ["NA: a.csv was read as cp1252. If 'Zoë' is wrong, set `encoding`.", "NA: such as 'Ann's 'odd'\ncat'."]
    provenance = read_json(tables / "used/provenance.json", "table")
    write_json(tables / "used/provenance.json", "table", provenance | {"notes": [*quoting, "m, NA: 'X' is too rare."]})
    exhibits = {show: {"show": show, "experiments": ["used"]} for show in ("examples", "summary")}
    write_json(tables / "study.json", "outline", read_json(tables / "study.json", "outline") | {"exhibits": exhibits})
    assert read_json(share(tables.parent, tmp_path) / "used/provenance.json", "table")["notes"] == [
        "NA: a.csv was read as cp1252. If '…' is wrong, set `encoding`.",
        "NA: such as '…'.",
        "m, NA: 'X' is too rare.",
    ]
    assert {file.stem for file in redraw(tmp_path, exhibits_only=True).iterdir()} == {"summary"}


def test_exhibits_alone_are_drawn_on_request(finished, tmp_path):
    share(finished.folder / "results/study", tmp_path)
    with pytest.raises(ProbelineError, match="has no exhibits"):
        redraw(tmp_path, exhibits_only=True)
    (config := tmp_path / "paper.yaml").write_text("exhibits: {table1: {show: summary, experiments: used}}")
    assert (redraw(tmp_path, config, exhibits_only=True) / "table1.tex").exists()
    assert {file.name for file in tmp_path.glob("[!.]*")} == {"tables", "exhibits", "paper.yaml"}
