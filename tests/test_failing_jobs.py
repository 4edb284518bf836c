"""After a failed job, the same command gives the files of an undisturbed run. `make fault-trial` tries each rule."""

import re

import pytest
from failing_jobs import RULES, Trial
from workspace import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("failing jobs")]


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    return Trial(tmp_path_factory.mktemp("failing"))


def test_the_change_of_settings_gives_every_rule_a_new_job(trial):
    rules = "".join(file.read_text() for file in ROOT.glob("rules/*.smk"))
    assert {new.job.rule for new in trial.new} == {*re.findall(r"probeline_scripts\}/(\w+)\.py", rules)} == {*RULES}


@pytest.mark.parametrize("rule,fault", [("table", "killed job"), ("report", "full disk")])
def test_the_same_command_mends_the_study(trial, rule, fault):
    trial.fail(rule, fault)
