"""Verdicts on a model that is built so that the truth is known."""

import numpy as np
import pytest
from builders import value
from planted import PROPERTIES, UNUSED, World
from subject import experiment_with

from probeline.exhibits.excerpt import Excerpt
from probeline.kinds.amnesic.report import methods
from probeline.store.table import write_table

pytestmark = pytest.mark.xdist_group("planted")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("planted"))


@pytest.mark.slow
def test_the_three_verdicts_and_a_property_that_only_goes_with_a_used_one(world):
    verdicts = world.study(PROPERTIES)[1].xs("leace", level="method")
    assert list(verdicts.verdict) == ["used", UNUSED, "not encoded", "inconclusive"]
    assert "cannot be told apart from used" in verdicts.reason["correlated"]
    assert "also within the strata of correlated" in verdicts.reason["used"]
    assert verdicts.warning.isna().all()


@pytest.mark.parametrize("eraser", [{"method": "inlp", "classifier": "sgd"}, {"method": "rlace", "steps": 200}])
@pytest.mark.slow
def test_leace_tests_an_iterative_erasers_specificity(world, eraser):
    rows, verdicts = world.study(["used", "unused"], layers=[1], erasers=eraser)
    assert set(rows.method.dropna()) == {eraser["method"]} and list(verdicts.verdict[::2]) == ["used", UNUSED]
    assert "LEACE at the same site" in verdicts.reason["used", eraser["method"]]
    worst = value(rows, property="used", metric="largest_damage", condition="stand_in_placebo")
    assert worst < value(rows, property="used", metric="damage", condition="stand_in")


@pytest.mark.slow
def test_scrubbing_tells_the_used_property_from_the_unused(world):
    verdicts = world.study(["used", "unused"], layers=[0, 1], erasers="scrubbing")[1]
    assert list(verdicts.verdict[::2]) == ["used", UNUSED]


def test_an_iterative_eraser_gets_placebos_of_its_own_on_request(world):
    rows, verdicts = world.study(["unused"], erasers={"method": "inlp", "rounds": 2}, own_placebos=True)
    assert value(rows, metric="rank", condition="placebo") == 2 and "stand_in" not in set(rows.condition)
    assert "LEACE at" not in verdicts.reason["unused", "inlp"]


def test_within_strata_the_correlated_property_is_cleared_and_the_used_one_is_not(world):
    assert set(world.study(["correlated"], given="used", erasers=["leace", "mean_projection"])[1].verdict) == {UNUSED}
    assert set(world.study(["used"], given="correlated")[1].verdict) == {"used"}


def test_where_no_word_recurs_the_placebos_are_cut_from_the_rows(tmp_path):
    world = World(tmp_path, recurring=False)
    for annotation in world.annotations.values():
        for labels in annotation["labels"]:
            del labels["correlated"]
    assert world.study(["used"])[1].verdict["used", "leace"] == "used"
    assert any("placebos of leace at layer head are cut from its rows" in note for note in world.notes)


def test_an_erasure_is_tested_on_the_words_that_it_edits(world):
    """An edit of the filler does no damage, but the fillers carry no label, so nothing shows that it erased any."""
    at = [{"offset": 0, "name": "filler"}, {"offset": 1, "name": "noun"}]
    rows, verdicts = world.study(["unused"], layers=[1], at=at)
    said = verdicts.loc["unused", "leace"].set_index("position")
    assert said.verdict.to_dict() == {"filler": "inconclusive", "noun": UNUSED}
    assert "open whether the erasure holds" in said.reason["filler"]
    assert value(rows, metric="residual", position="noun") < 10


def test_an_eraser_can_be_fitted_at_a_position(world):
    rows, verdicts = world.study(["used"], layers=[1], at={"offset": 1}, fit_at=True)
    assert verdicts.verdict["used", "leace"] == "used"
    assert set(rows.position[rows.metric == "residual"]) == {"word 1"}


def test_the_methods_give_the_range_of_training_rows_if_each_position_has_an_eraser_of_its_own(tmp_path):
    world = World(tmp_path, recurring=False)
    for annotation in world.annotations.values():
        for labels in annotation["labels"][::2]:  # every noun has a label, and now half of the fillers do
            labels["absent"][0] = labels["absent"][1]

    def said(*offsets):
        at = [{"offset": offset} for offset in offsets]
        experiment = experiment_with(properties="absent", layers=[1], at=at, fit_at=True, placebos=19)
        write_table(path := tmp_path / "e.tsv", *world.table(experiment))
        return "".join(map(str, methods(Excerpt.read([path]))))

    assert "there were 375 to 750 training rows" in said(1, 0)
    assert "there were 750 training rows" in said(1)


@pytest.mark.slow
def test_damage_from_losing_the_mean_vector_is_not_called_use(tmp_path):
    sgd = {"method": "inlp", "classifier": "sgd"}
    erasers = [sgd, sgd | {"name": "kept", "keep_mean": True}]
    verdicts = World(tmp_path, mean=3).study(["unused"], layers=[1], erasers=erasers)[1].loc["unused"]
    assert verdicts.verdict["inlp"] == "inconclusive" and "mean vector" in verdicts.reason["inlp"]
    assert verdicts.verdict["kept"] == verdicts.verdict[""] == "encoded, no evidence of use"


def test_the_gold_label_restores_the_behaviour_and_a_shuffled_one_does_not(world):
    restored = {"rows": 1000, "epochs": 2, "learning_rate": 1e-3}
    rows, _ = world.study(["used"], erasers="leace", controls=["restored"], restored=restored)
    conditions = ("vanilla", "amnesic", "restored", "restored_shuffled")
    vanilla, erased, real, twin = (value(rows, metric="lm_accuracy", condition=one) for one in conditions)
    assert min(vanilla, real) > 93 and max(erased, twin) < 60
    loss, perplexity = (value(rows, metric=one, condition="amnesic") for one in ("lm_loss", "perplexity"))
    assert perplexity == pytest.approx(np.exp(loss))


def test_later_layers_of_the_edited_pass_do_not_recover_what_blocks_only_pass_on(world):
    rows, _ = world.study(["unused"], erasers="leace", layers=[1], probed_layers=[0, 2])
    probed = rows[rows.metric == "probe_accuracy"].set_index(["condition", "probed_layer"]).value
    assert set(probed.index) == {("vanilla", "0"), ("vanilla", "2"), ("amnesic", "2")}
    assert probed["vanilla", "2"] > 98 and probed["amnesic", "2"] < 58


@pytest.mark.parametrize("method", ["alterrep", "gradient"])
def test_steering_makes_the_model_answer_for_the_chosen_class(world, method):
    rows, verdicts = world.study(["used"], layers=[1], erasers={"method": method, "toward": 1}, group_by="used")
    assert verdicts.empty
    # The verbs carry no label, so there are no groups; nearly all answers are now "is", which is right for half.
    assert 45 < value(rows, metric="lm_accuracy", condition="amnesic") < 58
    assert value(rows, metric="excess_damage", condition="random") > 0.5
