"""Configs: defaults, and one message for each mistake."""

import subprocess
import sys

import pytest
from workspace import ROOT

from probeline.erasers.registry import ERASERS
from probeline.errors import ProbelineError
from probeline.probes.registry import PROBES
from probeline.sites import resolve_layers
from probeline.study.load import load_study

CONFIG = """\
models:
  bert: {path: owner/name}
datasets:
  data: {source: sample}
experiments:
  e:
    kind: amnesic
    models: [bert]
    datasets: [data]
    properties: [upos]
    erasers: [leace, {method: inlp, max_rounds: 3}]
"""
FIT_AT = "    fit_at: true\n    at: {offset: 0}\n"


def load(folder, text):
    (folder / "my study.yaml").write_text(text)
    return load_study({}, [folder / "my study.yaml"])


def test_defaults_and_forgiving_forms(tmp_path):
    study = load(tmp_path, CONFIG.replace("[upos]", "upos").replace("max_rounds: 3", "penalty: 1e-3"))
    experiment = study.experiments["e"]
    assert (study.name, experiment.properties, experiment.layers) == ("my_study", ["upos"], ["head"])
    assert experiment.erasers[1].penalty == 0.001


@pytest.mark.parametrize(
    "old,new,expected",
    [
        ("models:\n", "modles:\n", "line 1: modles: unknown key 'modles'. Did you mean 'models'?"),
        ("path:", "pth:", "line 2: models.bert.pth: unknown key 'pth'. Did you mean 'path'?"),
        ("owner/name", "./nowhere", "line 2: models.bert.path: './nowhere' is neither a folder nor a hub id"),
        ("sample", "ud_en_etw", "line 4: datasets.data.source: unknown source 'ud_en_etw'. Did you mean 'ud_en_ewt'?"),
        ("sample", "sample, max_tokens: {trian: 5}", "line 4: datasets.data.max_tokens.trian: 'trian' is not allowed"),
        ("sample", "ud, treebank: UD_A-B, release: 2.10", "line 4: datasets.data.release: write the release with an r"),
        ("source: sample", "train: absent.conllu", "line 4: datasets.data.train: there is no file 'absent.conllu'"),
        ("amnesic", "amnesiac", "line 7: experiments.e.kind: unknown kind 'amnesiac'. Did you mean 'amnesic'?"),
        ("[bert]", "[brt]", "line 8: experiments.e.models: unknown model 'brt'. Did you mean 'bert'?"),
        ("[upos]", "[UPOS]", "line 10: experiments.e.properties: unknown property 'UPOS'. Did you mean 'upos'?"),
        ("[upos]", "[Case]", "unknown property 'Case'. Did you mean 'feats.Case'?"),
        ("    properties: [upos]\n", "", "line 6: experiments.e.properties: this key is missing"),
        ("leace", "lease", "line 11: experiments.e.erasers: unknown eraser 'lease'. Did you mean 'leace'?"),
        ("max_rounds", "round", "line 11: experiments.e.erasers.round: unknown key 'round'. Did you mean"),
        ("leace", "inlp", "line 11: experiments.e.erasers: two methods are called 'inlp'"),
        (": 3", ": 0", "erasers.max_rounds: the value should be greater than 0, but it is 0"),
        ("[upos]", "[ner]", "line 10: experiments.e.properties: unknown property 'ner'"),
        ("sample", "wikigold", "unknown property 'upos'. Choose from: ner, ner_tag, document."),
        (
            "sample",
            "sample, text: review",
            "line 4: datasets.data.text: this key goes with `format: csv or excel or jsonl`",
        ),
        ("    kind", "    behaviour: classification\n    kind", "line 7: experiments.e.behaviour: name the column"),
        ("    kind", "    behaviour: minimal_pairs\n    kind", "dataset 'data' holds no minimal pairs"),
        ("    kind", "    apply_to: dat\n    kind", "experiments.e.apply_to: unknown dataset 'dat'. Did you mean"),
        ("    kind", "    given: upos\n    kind", "line 7: experiments.e.given: a property cannot be erased within"),
        ("    kind", "    at: [{name: x}]\n    kind", "line 7: experiments.e.at: say which words"),
        ("    kind", "    layers: 3\n    controls: restored\n    kind", "controls: `restored` needs word prediction"),
        (
            "    kind",
            "    apply_to: true\n    kind",
            "YAML read this as True, but text is needed. Put it in quotes.",
        ),
        (
            "    kind",
            "    fit_at: true\n    kind",
            "line 7: experiments.e.fit_at: this fits on the words that `at` names",
        ),
        (
            "    kind",
            f"{FIT_AT}    rows: sentence\n    kind",
            "line 7: experiments.e.fit_at: this fits on single words. Write `rows: piece`.",
        ),
        (
            "    kind",
            f"{FIT_AT}    probed_layers: head\n    kind",
            "line 9: experiments.e.probed_layers: these do not go with `fit_at`",
        ),
        ("leace", "'absent.py:Mine'", "line 11: experiments.e.erasers: there is no file or module 'absent.py'"),
        (
            "    kind",
            "    behaviour: 'absent.py:Mine'\n    kind",
            "line 7: experiments.e.behaviour: there is no file or module 'absent.py'",
        ),
        (
            "leace",
            "{method: direction, file: absent.npy}",
            "line 11: experiments.e.erasers.file: there is no file 'absent.npy'",
        ),
        ("leace", "alterrep", "line 11: experiments.e.erasers.toward: this key is missing"),
        ("models:\n", "exhibits: {f: {show: rounds, experiments: e}}\nmodels:\n", "f.show: this figure needs `curve`"),
        ("models:\n", "exhibits: {t: {show: labels, experiments: e, erasers: lace}}\nmodels:\n", "mean 'leace'?"),
        ("    kind", "    models: [x]\n    kind", "line 9: 'models' is given twice"),
        ("  e:", "  a/b:", "line 6: experiments.a/b: the name becomes a file name"),
        ("models:\n", "name: cache\nmodels:\n", "line 1: name: results/cache is reserved"),
    ],
)
def test_a_mistake_gets_one_message_with_its_place(old, new, expected, tmp_path):
    with pytest.raises(ProbelineError) as error:
        load(tmp_path, CONFIG.replace(old, new, 1))
    assert expected in str(error.value)
    assert str(error.value).startswith(str(tmp_path / "my study.yaml")) and "\n" not in str(error.value)


@pytest.mark.parametrize(
    "treebank,url",
    [
        ("UD_English-EWT", "en_ewt-ud-train.conllu"),
        ("UD_German-GSD", "github.com/UniversalDependencies/UD_German-GSD/archive/refs/tags/r2.16.tar.gz"),
    ],
)
def test_a_treebank_by_name_and_release(treebank, url, tmp_path):
    study = load(tmp_path, CONFIG.replace("sample", f"ud, treebank: {treebank}, release: '2.16'"))
    assert next(iter(study.datasets["data"].entry.files.values()))[0].url.endswith(url)


def test_broken_yaml_gets_its_line(tmp_path):
    (tmp_path / "a.yaml").write_text(CONFIG.replace("sample}", "sample"))
    command = [sys.executable, "-c", "import probeline.cli; probeline.cli.main()", "run", "a.yaml"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode and result.stderr.startswith("error: a.yaml, line 4: this is not valid YAML")


def test_layers():
    assert resolve_layers(["head", -1, 2, 12, 10], {"depth": 12}) == ["2", "10", "12", "head"]
    assert resolve_layers(["all"], {"depth": 2}) == ["0", "1", "2"]


@pytest.mark.parametrize(
    "method",
    [
        *(one for name, one in PROBES.items() if one.reads != "model" and name not in ("sklearn", "own")),
        *(one for name, one in ERASERS.items() if name not in ("direction", "own")),
    ],
)
def test_each_registered_method_takes_its_settings(method):
    settings = method(**{"toward": "a"} if "toward" in method.model_fields else {})
    assert settings.build().get_params() == settings.arguments


def test_the_reference_and_the_json_schema_are_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools/config_reference.py", tmp_path], check=True)
    for name in ("config.md", "config.schema.json"):
        assert (tmp_path / name).read_text() == (ROOT / "docs" / name).read_text(), "run `make docs`"
