"""The reliability table, its sentences and its figures, on runs with planted structure."""

import json
from itertools import islice, product

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from builders import json_file, value
from sklearn.metrics import cohen_kappa_score
from test_report import PROBING, probed
from workspace import ROOT

from probeline.exhibits.answers import BEHAVES, ENCODED, STABLE, Answer
from probeline.exhibits.config import Exhibit, Figures
from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.gallery import draw_figures
from probeline.exhibits.style import house_style
from probeline.kinds.diagnostic.config import DiagnosticExperiment
from probeline.kinds.reliability.figures import plots
from probeline.kinds.reliability.findings import Finding
from probeline.kinds.reliability.report.claims import claim_tables, statements
from probeline.kinds.reliability.report.comparison import families_table, findings
from probeline.kinds.reliability.spread import Spread
from probeline.kinds.reliability.table import tabulate
from probeline.kinds.reliability.table_job import ReliabilityTableJob
from probeline.kinds.shared.assembly import Assembly
from probeline.kinds.shared.cell import Cell
from probeline.kinds.shared.families import RULE_OF_CLAIMS
from probeline.kinds.shared.jobs import TableJob
from probeline.report.grid import Said, grid_of, stability
from probeline.stats import agreement
from probeline.stats.family import contrast, multi_bootstrap
from probeline.stats.intervals import Bootstrap
from probeline.stats.measure import mean_of, minus, with_draws
from probeline.stats.variance import variance_split
from probeline.store.records import Record, write_record
from probeline.store.table import Table, read_table, write_table

ITEMS = np.arange(600)
GROUPS = {"all": ITEMS >= 0, "low": ITEMS < 300, "high": ITEMS >= 300}


def wins(family, seed, checkpoint, method):
    """Runs share much with their seed and little with their checkpoint. `b` and the other method lead by less."""

    def part(*key):
        return np.random.default_rng(list(key)).standard_normal(600)

    own = ord(family)
    latent = part(0) + part(1, own, seed) + 0.3 * part(2, checkpoint) + 0.3 * part(3, own, seed, checkpoint)
    return latent + (ITEMS >= 300) * 1.2 + {"a": 0.0, "b": -0.6}[family] - 1.5 * (method == "meade") > 0


def study(
    folder,
    seeds=5,
    kinds=("masked", "masked"),
    weights=lambda member: (member["seed"], member["checkpoint"]),
    backwards=False,
    **experiment,
):
    """`weights` gives the seed and the checkpoint whose weights a member has. `backwards` turns the seeds of b."""
    members = {
        f"{family} {seed} {step}": {"family": family, "seed": str(seed), "checkpoint": str(step), "train": None}
        for family in "ab"
        for seed, step in product(range(seeds)[:: -1 if backwards and family == "b" else 1], (1, 2))
    }
    members = {name: member | {"model": name} for name, member in members.items()}
    settings = {"seed": 0, "models": members, "datasets": {"d": {"config": {}, "format": "crows_pairs"}}}
    manifests = {
        name: {
            "weights": {"file": name},
            "weights_digest": f"{name[0]} {weights(member)}",
            "kind": kinds[name[0] == "b"],
        }
        for name, member in members.items()
    }
    files = {name: json_file(folder / f"{name}.json", "manifest", manifest) for name, manifest in manifests.items()}
    diagnostic = DiagnosticExperiment(kind="diagnostic", models=["a", "b"], datasets="d")
    assembly = Assembly(TableJob(manifests=files, experiment=diagnostic, **settings))
    for member in members.values():
        cell = Cell({key: member[key] for key in ("model", "family", "seed", "checkpoint")} | {"dataset": "d"}, 0)
        for method, (group, mask) in product(("original", "meade"), GROUPS.items()):
            own, key = (
                wins(member["family"], *map(int, weights(member)), method)[mask],
                {"group": group},
            )
            measure = mean_of(100.0 * own, ITEMS[mask]).judging(ITEMS[mask], own)
            cell.add(
                "stereotype_score",
                measure.uncertain.share(len(own), len(own)),
                method=method,
                condition="vanilla",
                **key,
            )
            cell.keep(measure)
            if method == "original":
                change = minus(mean_of(100.0 * (own & (ITEMS[mask] % 3 > 0)), ITEMS[mask]), measure)
                key |= {"method": method, "condition": "amnesic", "property": "p", "eraser": "e", "layer": "1"}
                cell.add("stereotype_score_change", change.uncertain.estimate(change.n), **key)
                cell.keep(change)
        assembly.add(cell)
    write_table(folder / "bias.tsv", *assembly.finish({"subsets": {}}))
    losses = {
        name: Record(
            {
                "loss": 3 + ITEMS % 2 + int(weights(own)[0]) * {"a": 0.001, "b": 0.1}[own["family"]],
                "sentence": ITEMS // 3,
            },
            {"obstacle": "", "overlap": {"sentences": 200, "seen": 0, "repeated": 0}},
        )
        for name, own in members.items()
    }
    for name, record in losses.items():
        write_record(folder / f"{name}.h5", "loss", record, {})
    job = ReliabilityTableJob(
        tables={"bias": folder / "bias.tsv"},
        results={name: folder / f"{name}.h5" for name in losses},
        labels=json_file(folder / "held out.json", "labels", {"sha256": None, "words": []}),
        experiment={"kind": "reliability", "experiments": "bias", "compare": ["a", "b"]} | experiment,
        yardstick="d",
        last={"a": "2", "b": "2"},
        **settings,
    )
    write_table(folder / "again.tsv", *tabulate(job))
    return folder / "again.tsv"


@pytest.fixture(scope="module")
def again(tmp_path_factory):
    return study(tmp_path_factory.mktemp("planted"), differences={"stereotype_score": 1})


def number(path, metric, **where):
    key = {"model": "a", "checkpoint": "2", "measure": "stereotype_score", "method": "original"}
    return value(read_table(path).rows, **key | where, metric=metric)


def spread_of(path, **keys):
    return Spread(Excerpt.read([path], Exhibit(show="families", experiments="again", **keys) if keys else None))


def runs(family="a", method="original"):
    return np.array([wins(family, seed, 2, method) for seed in range(5)])


def test_mean_deviation_and_agreement_by_category(again):
    for group, mask in GROUPS.items():
        own = runs()[:, mask]
        pairs = [(own[a], own[b]) for a in range(5) for b in range(a)]
        expected = {
            "mean": 100 * own.mean(),
            "sd": 100 * own.mean(1).std(ddof=1),
            "kappa": np.mean([cohen_kappa_score(*pair) for pair in pairs]),
            "agreement": 100 * np.mean([a == b for a, b in pairs]),
        }
        assert {metric: number(again, metric, group=group) for metric in expected} == pytest.approx(expected, rel=1e-4)
    above = (runs()[:, :300].mean(1) > 0.5).sum()
    assert number(again, "sign_flips", group="low") == pytest.approx(10 * above * (runs()[:, :300].mean(1) < 0.5).sum())
    assert number(again, "rank_flips") == number(again, "sign_flips", group="high") == 0


def test_flips():
    assert agreement.flips([1, 1, 0, -1]) == pytest.approx(100 * 5 / 6)
    assert agreement.sign_flips(np.array([2, 1, 0, -1])) == pytest.approx(100 * 2 / 6)
    values = np.random.default_rng(0).random((2, 7))
    assert agreement.rank_flips(values) == pytest.approx(50 * (1 - scipy.stats.kendalltau(*values).statistic))


def test_the_error_of_a_mean_is_scipys():
    x = np.random.default_rng(0).random(12)
    found, expected = mean_of(x, np.arange(12)).uncertain, scipy.stats.ttest_1samp(x, 0.4)
    assert [*found.estimate()[1:3], found.p_value(0.4)] == pytest.approx(
        [*expected.confidence_interval(), expected.pvalue]
    )
    assert np.isnan(mean_of(x, np.zeros(12)).uncertain.share(1).low)


def test_runs_cluster_by_what_they_share(again):
    found = {key: number(again, f"kappa_{key}", checkpoint="") for key in ("same_seed", "same_checkpoint", "neither")}
    assert found["same_seed"] > found["same_checkpoint"] + 0.2 and found["same_checkpoint"] > found["neither"]
    assert number(again, "nearest_same_seed", checkpoint="") == 100


def test_methods_families_and_erasure(again):
    ours, theirs = 100 * runs().mean(), 100 * runs("b").mean()
    assert number(again, "method_difference") == pytest.approx(ours - 100 * runs(method="meade").mean(), rel=1e-4)
    assert number(again, "method_sign_flips") == 100
    assert (
        number(again, "difference")
        == number(again, "difference_multi_bootstrap")
        == pytest.approx(ours - theirs, rel=1e-4)
    )
    assert number(again, "p_holm", versus="b") > number(again, "p_value", versus="b") > 0
    change = 100 * (runs() & (ITEMS % 3 == 0)).mean()
    found = number(again, "change_over_sd", measure="stereotype_score_change")
    assert found == pytest.approx(change / number(again, "sd"), rel=1e-4)
    assert number(again, "stated_difference") == 1


def test_the_sentences(again):
    spread = spread_of(again)
    said, (first, second) = " ".join(statements(spread)), claim_tables(spread)
    assert (
        "of a on d runs from 3.500 to 3.504 nats, a range of 0.1%: by this yardstick the seeds are about equally"
        in said
    )
    assert "a range of 10.8%: by this yardstick the seeds are not equally good" in said
    assert "these runs of a cluster by seed" in said
    score, change, _ = first.lines
    assert score["you may claim"] == "• That it is above 50, on average over seeds."
    assert "That runs agree on single items" in score["you may not claim"]
    assert "and the other sign in 100% of runs" in score["you may not claim"]
    assert "That erasure moves it more than the seed does" in change["you may claim"]
    assert "That it differs from 50" in second.lines[0]["you may not claim"]


@pytest.mark.slow
def test_with_one_seed_a_result_holds_for_that_checkpoint_only(tmp_path):
    spread = spread_of(path := study(tmp_path, seeds=1))
    assert "a has one seed, so every result holds for that checkpoint only" in next(statements(spread))
    line = next(claim_tables(spread)).lines[0]
    assert line["you may claim"] == "• That it is above 50, for this checkpoint only."
    assert not {"sd", "kappa", "sign_flips", "seeds_needed", "share_model_seed"} & set(spread.rows.metric)
    draw_figures(path, tmp_path / "figures", Figures(width=3.3, dpi=50), plots)
    assert (tmp_path / "figures" / "paths-a.png").exists() and not list((tmp_path / "figures").glob("seeds*"))


def test_unlike_losses_support_no_claim(again, tmp_path):
    alike, unlike = (
        families_table(spread_of(path)).lines[-1] for path in (again, study(tmp_path, 1, ("masked", "causal")))
    )
    assert alike["measure"] == unlike["measure"] == "held-out loss"
    assert alike["difference"].value == pytest.approx(-0.198) and unlike["difference"].text == "–"


def test_one_table_has_each_familys_mean_and_sd_and_the_difference_by_every_rule(again):
    lines = {
        line["result"]: line for line in families_table(spread_of(again)).lines if line["measure"] == "stereotype score"
    }
    assert list(lines) == ["d, original", "d, meade"]
    for method in ("original", "meade"):
        line, (a, b) = lines[f"d, {method}"], (100 * runs(family, method).mean(1) for family in "ab")
        found = [line["a"].value, line["a"].sd, line["b"].sd, line["difference"].value]
        assert found == pytest.approx([a.mean(), a.std(ddof=1), b.std(ddof=1), a.mean() - b.mean()], rel=1e-4)
    by_category = families_table(spread_of(again, groups=["high", "low"], methods="meade", measures="stereotype_score"))
    assert [line["result"] for line in by_category.lines] == ["d, high", "d, low"]
    assert "The method is meade for d." in by_category.help


def changed(path, where, **numbers):
    table = read_table(path)
    table.rows.loc[table.rows.eval(where), list(numbers)] = list(numbers.values())
    return Excerpt({path: table})


MEADE = "method == 'meade' and versus == 'b' and group == 'all'"


@pytest.mark.parametrize(
    ("where", "numbers", "word", "stars"),
    [
        ("metric == 'none'", {"value": 0}, "Higher for a", [True, True]),
        (
            f"{MEADE} and metric == 'difference'",
            {"value": -7, "ci_low": -12, "ci_high": -2},
            "Depends on the method",
            [True, True],
        ),
        (f"{MEADE} and metric == 'p_holm'", {"value": 0.2}, "Depends on the method", [True, False]),
        ("metric == 'p_holm'", {"value": 0.2}, "No difference shown", [False, False]),
    ],
)
def test_the_grid_the_table_and_both_figures_claim_the_same_differences(again, where, numbers, word, stars):
    """The intervals exclude 0 throughout, so only Holm's p can take a claim away."""
    spread = Spread(excerpt := changed(again, where, **numbers))
    ((line,), table) = grid_of({"again": excerpt}).lines.values(), families_table(spread)
    ((answer,),) = line["a minus b"].values()
    assert answer.word == word and word[1:] in next(findings(spread))
    assert ("disagree" in answer.warning) == ("ci_low" in numbers) and ("no claim" in answer.warning) != all(stars)
    assert [line["difference"].is_claimed for line in table.lines[:2]] == stars and RULE_OF_CLAIMS in table.help
    with house_style(Figures()) as size:
        both, gaps = (plot.draw(plot.rows, size) for plot in islice(plots(excerpt), 2))
    assert [name.get_text().endswith("*") for name in both.figure.axes[0].get_yticklabels()] == stars
    assert list(~gaps.rows.hollow[gaps.rows.measure == "stereotype_score"]) == stars
    assert RULE_OF_CLAIMS in both.caption and RULE_OF_CLAIMS in gaps.caption


def test_the_grid_has_the_reliability_tables_mean_and_claim_even_without_that_table(again):
    (line,) = grid_of({"bias": Excerpt.read([again.with_name("bias.tsv")])}).lines.values()
    spread = spread_of(again)
    for family in "ab":
        (answer,) = line[family][BEHAVES]
        headlines = spread.headlines.query(f"model == '{family}' and measure == 'stereotype_score'").to_dict("records")
        first, second = (Finding(spread, quantity) for quantity in headlines)
        assert answer.effect[:3] == pytest.approx(first.number("mean")[:3], rel=1e-5)
        assert answer.detail == f"original{first.side} meade{second.side}" and answer.word == "Depends on the method"


def test_seeing_no_variation_is_no_certainty():
    all_differ = mean_of(np.full(3, 100.0), np.arange(3)).uncertain
    assert np.isnan(all_differ.p_value()) and all_differ.points(3).low < 0
    assert mean_of(np.zeros(100), np.arange(100)).uncertain.points(100)[:3] == (0, -3, 3)
    perfect = [[mean_of(np.full(9, 100.0), np.arange(9))]] * 4
    assert np.isnan([all_differ.estimate().low, multi_bootstrap(perfect, perfect, 0).low]).all()
    assert contrast(perfect).share(9).low < 70 and not variance_split(perfect).shares


def test_draws_that_all_seeds_share_do_not_average_out():
    random = np.random.default_rng(0)
    values = random.standard_normal((5, 1)) + random.standard_normal((5, 600))
    run = with_draws(mean_of(values.mean(0), ITEMS), values.mean(1))
    alone = Bootstrap(ITEMS, 0).mean(values)
    assert contrast([[run]] * 5).estimate()[:3] == pytest.approx(alone[:3], abs=0.01)
    assert variance_split([[run]] * 5).components["probe_seed"].value == pytest.approx(values.mean(1).var(ddof=1) / 5)


@pytest.mark.slow
def test_every_kind_of_figure_is_drawn(again, tmp_path):
    draw_figures(again, tmp_path, Figures(dpi=50), plots)
    names = pd.Series(list(json.loads((tmp_path / "captions.json").read_text())["captions"])).str.partition("-")[0]
    kinds = "yardstick seeds variance flips methods erasure paths agreement needs comparison differences"
    assert set(names) == set(kinds.split())


def test_a_total_of_some_groups_names_them(again):
    table = read_table(again)
    chosen = table._replace(provenance=table.provenance | {"subsets": {"bias": {"d": "gender, race"}}})
    assert " only." not in families_table(spread_of(again)).help
    assert families_table(Spread(Excerpt({again: chosen}))).help.endswith("d has gender and race only.")


def test_a_paired_comparison_sets_each_seed_against_its_namesake_in_any_order(tmp_path):
    path, gaps = study(tmp_path, paired=True, backwards=True), runs().mean(1) - runs("b").mean(1)
    twins = [[mean_of(100.0 * a - 100.0 * b, ITEMS)] for a, b in zip(runs(), runs("b"), strict=True)]
    rows = read_table(path).rows.query("metric == 'difference' and group == 'all' and method == 'original'")
    found = rows[rows.measure == "stereotype_score"].iloc[0]
    assert [found.value, found.ci_low, found.ci_high] == pytest.approx(contrast(twins).estimate()[:3], rel=1e-4)
    assert number(path, "order_flips") == 100 * np.mean(gaps < 0)
    assert {*read_table(path).rows.query("metric == 'order_flips'").n} == {5}


def stable(path):
    paths = {"bias": path.with_name("bias.tsv"), "again": path}
    (line,) = grid_of({name: Excerpt.read([file]) for name, file in paths.items()}).lines.values()
    return line["a"][STABLE][0]


@pytest.mark.parametrize(("distinct", "word"), [(1, "Untested"), (3, "Too few seeds")])
def test_seeds_with_the_same_weights_count_as_one(tmp_path, distinct, word):
    path = study(tmp_path / "copies", 4, weights=lambda member: (int(member["seed"]) % distinct, member["checkpoint"]))
    pd.testing.assert_frame_equal(read_table(path).rows, read_table(study(tmp_path / "plain", distinct)).rows)
    said = " ".join(statements(spread_of(path)))
    assert f"leaves {distinct} of the 4" in said and "has 4 seeds" not in said and stable(path).word == word


def test_checkpoints_with_the_same_weights_are_no_cluster(tmp_path):
    path = study(tmp_path, 3, weights=lambda member: (member["seed"], 2))
    assert "cluster" not in " ".join(statements(spread_of(path)))


def test_stable_needs_a_claim_that_the_mean_allows_too(again):
    assert stable(again).word == "Yes"
    run = Answer("2 of 2 tests", "plain", "", detail="both")
    said = Said(BEHAVES, "diagnostic", run._replace(detail="one"), {seed: [run] for seed in "0123"})
    assert stability([said], []).word == "Open"


def test_probe_seeds_that_disagree_are_not_stable_and_yes_needs_random_weights():
    scores = [
        (seed, probe_seed, 30 if (seed, probe_seed) == (3, 1) else 80) for seed in range(4) for probe_seed in (0, 1)
    ]
    rows = pd.concat(
        [probed(score, model=f"m{seed}", family="m", probe_seed=str(probe_seed)) for seed, probe_seed, score in scores]
    )
    about = {"experiment": PROBING, "models": {f"m{seed}": {"config": {"family": "m"}} for seed in range(4)}}

    def words(rows):
        (line,) = grid_of({"e": Excerpt({ROOT: Table(rows, about)})}).lines.values()
        return [line["m"][question][0].word for question in (ENCODED, STABLE)]

    first = rows[rows.probe_seed == "0"]
    assert words(rows) == ["Depends on the seed", "No"] and words(first) == ["Yes", "Yes"]
    assert words(first[~first.condition.eq("random_model") & ~first.metric.str.startswith("gain")])[0] == "Decodable"
    constant = first[first.condition == "majority"].assign(metric="commonest_scored_label", condition="", value=85)
    assert words(pd.concat([first, constant])) == ["Not shown", "Open"]
