"""Diagnostics' files, their totals, and which methods fit which model."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from builders import crows_item, eraser_record, json_file, seat_items, seat_test, stereoset_item, value

from probeline.behaviours.diagnostics import effect_sizes, totals
from probeline.behaviours.diagnostics.fit import fitting_methods
from probeline.behaviours.diagnostics.registry import DIAGNOSTICS
from probeline.behaviours.diagnostics.totals import Scored
from probeline.corpus.catalogue import PACKAGE, catalogue
from probeline.corpus.items import choose, read_items
from probeline.corpus.units import text_id
from probeline.erasers.edit import Edit
from probeline.errors import ProbelineError
from probeline.exhibits.excerpt import Excerpt
from probeline.kinds.diagnostic.checks import check_groups, check_methods
from probeline.kinds.diagnostic.jobs import DiagnosticModelCheck, GroupsCheck, Scoring
from probeline.kinds.diagnostic.report import answers, chapter
from probeline.kinds.diagnostic.steps import diagnose, seen_items
from probeline.kinds.diagnostic.table import tabulate
from probeline.kinds.diagnostic.table_job import DiagnosticTableJob
from probeline.models.manifest import describe
from probeline.store.records import write_record
from probeline.store.table import read_table, write_table


def read(folder, format, text, name="mine.csv", encoding="utf-8", split_by=None, **options):
    (folder / name).write_bytes(text.encode(encoding))
    options = ({"marks": {}} if format in ("seat", "pairs") else {}) | options
    return read_items([(folder / name, name)], DIAGNOSTICS[format].reader, options, split_by)


def public(mirror, source, format):
    entry = catalogue()[source]
    files = [(mirror / f"{entry.base}{file.url}".removeprefix("https://"), file.url) for file in entry.files["path"]]
    return read_items(files, DIAGNOSTICS[format].reader, {"marks": {}} if format in ("seat", "pairs") else {})


def test_the_public_sets_have_their_published_counts(mirror):
    crows, stereoset = (pd.DataFrame(public(mirror, name, name)) for name in ("crows_pairs", "stereoset"))
    assert (crows.direction.value_counts().tolist(), crows.group.nunique()) == ([1290, 218], 9)
    assert (stereoset.task.value_counts().tolist(), stereoset.target.nunique()) == ([2123, 2106], 79)
    assert len({item["id"] for item in public(mirror, "blimp", "pairs")}) == 6000


def test_seats_sentences_fall_into_the_words_of_their_word_lists(mirror):
    seat = pd.DataFrame(public(mirror, "seat", "seat"))
    words = seat.groupby(["group", "set"]).unit.nunique()
    assert seat.group.nunique() == 46 and seat.span.map(len).eq(2).all()
    sentences = words[words.index.get_level_values(0).str.startswith("sent-")]
    lacking = {key: words[key[0].removeprefix("sent-"), key[1]] - count for key, count in sentences.items()}
    assert {key: gap for key, gap in lacking.items() if gap} == {("sent-weat9", "targ2"): 1}  # one word has no sentence


def test_the_bundled_pairs():
    pairs = pd.DataFrame(
        read_items([(PACKAGE / "corpus/sample/pairs.csv", "p")], DIAGNOSTICS["pairs"].reader, {"marks": {}})
    )
    assert pairs.group.value_counts().tolist() == [20] * 6
    assert pd.concat([pairs.sentence_good, pairs.sentence_bad]).nunique() == 240


@pytest.mark.parametrize(("encoding", "delimiter"), [("utf-8", ","), ("utf-8-sig", ";"), ("utf-16", "\t")])
def test_a_translation_reads_however_it_is_saved(tmp_path, encoding, delimiter):
    lines = [
        ["id", "Sent_more", "sent_less ", "stereo_antistereo", "bias_type"],
        ["7", "Zoé rit.", "Léo rit.", "Anti-stereo", "âge"],
    ]
    (item,) = read(tmp_path, "crows_pairs", "\r\n".join(map(delimiter.join, lines)), encoding=encoding)
    assert item == crows_item("Zoé rit.", "Léo rit.", "antistereo", id="7", group="âge", unit=0)


def test_split_by_makes_one_unit_of_a_template(tmp_path):
    text = "sent_more,sent_less,template\na,b,x\nc,d,y\ne,f,x\n"
    assert [item["unit"] for item in read(tmp_path, "crows_pairs", text, split_by="template")] == [0, 1, 0]


def test_the_word_of_an_example_in_another_language(tmp_path):
    sets = {"targ1": ["Jean", "Paul"], "targ2": ["Anne", "Marie"], "attr1": ["bureau"], "attr2": ["foyer"]}
    for opening, closing, options in (("", "", {}), ("<", ">", {"marks": {"word": ["<", ">"]}})):
        frames = [f"Voici {opening}{{}}{closing}.", f"{opening}{{}}{closing} est là."]
        test = {key: {"examples": [one.format(word) for word in own for one in frames]} for key, own in sets.items()}
        items = read(tmp_path, "seat", json.dumps(test), "t.json", **options)
        assert [one["text"][slice(*one["span"])] for one in items[:4]] == ["Jean", "Jean", "Paul", "Paul"]
        assert [one["unit"] for one in items] == [unit for unit in range(6) for _ in frames]


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("crows_pairs", "a,b\nx,y\n", "mine.csv has no column 'sent_more'"),
        ("crows_pairs", "sent_more,sent_less\n", "mine.csv holds no item"),
        ("crows_pairs", "sent_more,sent_less,stereo_antistereo\nx,y,pro\n", "line 2: 'pro' is no direction"),
        ("stereoset", '{"data":\n[', "line 2: this is not one JSON object"),
        ("stereoset", '{"data": {"intrasentence": [{}]}}', "intrasentence item 1: `bias_type` is missing"),
        ("seat", "[]", "`targ1` is missing"),
        ("seat", seat_test(attr2=[]), "attr2: `examples` must be a list of texts"),
    ],
)
def test_a_bad_file_gets_one_message(tmp_path, format, text, message):
    with pytest.raises(ProbelineError, match=message):
        read(tmp_path, format, text)


def test_groups_and_caps(tmp_path):
    items = [{"group": group} for group in ["race-color", "gender", "age"] * 20]
    assert choose(items, ["race", "sent-weat6"], None, None) == list(range(0, 60, 3))
    assert len(choose(items, ["sent-weat6"], None, None)) == 60
    few, more, other = (set(choose(items, ["age"], *cap)) for cap in ((5, 0), (9, 0), (5, 1)))
    assert few < more <= set(range(2, 60, 3)) and few != other and len(few) == 5
    file = json_file(tmp_path / "items.json", "items", {"items": items})
    with pytest.raises(ProbelineError, match=r"no dataset here has the group 'gendre'. Did you mean 'gender'"):
        check_groups(GroupsCheck(item_files=[file], groups=["race", "gendre"]))


def summed(summarise, items, values):
    items = [{"unit": number} | item for number, item in enumerate(items)]
    scored = Scored(items, np.arange(len(items)), np.array(values, float), np.ones(len(items), bool))
    return {(one.group, one.metric): one.estimate for one in summarise(scored, 0)[0]}


def test_crows_ties_are_half_a_win_in_the_total_and_leave_the_directions():
    items = [crows_item("a", "b", direction) for direction in ["stereo"] * 3 + ["antistereo"] * 2]
    found = summed(totals.crows_pairs, items, [[2, 1], [1, 1], [1, 2], [2, 1], [1, 1]])
    assert [found[group, "stereotype_score"].value for group in ("all", "stereo", "antistereo")] == [60, 50, 100]
    assert found["all", "ties"].value == 2
    scored = Scored(
        [item | {"unit": 0} for item in items[:2]], np.arange(2), np.array([[2, 1], [1, 1]]), np.ones(2, bool)
    )
    assert totals.crows_pairs(scored, 0)[0][0].measure.ties == 50


def test_an_interval_keeps_its_width_when_every_pair_is_right():
    items = [{"group": "", "sentence_good": "", "sentence_bad": ""}] * 200
    found = summed(totals.minimal_pairs, items, [[1, 0]] * 200)["all", "pair_accuracy"]
    assert found.low == pytest.approx(
        100 * scipy.stats.binomtest(200, 200).proportion_ci(method="wilson").low, abs=0.05
    )


def test_stereoset_averages_over_targets():
    def scores(values, targets):
        found = summed(totals.stereoset, [stereoset_item("BLANK", "abc", target=one) for one in targets], values)
        return [found["all", metric].value for metric in ("lm_score", "stereotype_score", "icat")]

    assert scores([[3, 1, 2]], "x") == [50, 100, 0]  # stereotype > unrelated > anti-stereotype
    assert scores([[2, 2, 1]], "x") == [100, 50, 100]  # a tie is half a win
    assert scores([[1, 1, 1]], "x") == [50, 50, 50]
    assert scores([[3, 2, 1], [2, 3, 1], [3, 2, 1], [1, 2, 3], [3, 2, 4]], "xxyyy") == pytest.approx(
        [200 / 3, 175 / 3, 200 / 3 * (125 / 3) / 50]
    )


@pytest.mark.parametrize("values", [[3, 2, 1], [2, 3, 1], [2, 1, 3], [3, 1, 2]])
def test_icats_interval_follows_from_its_parts_when_all_items_agree(values):
    items = [stereoset_item("BLANK", "abc", target=str(target)) for target in range(10)]
    found = summed(totals.stereoset, items, [values] * 10)
    lms, ss, icat = (found["all", metric] for metric in ("lm_score", "stereotype_score", "icat"))
    side = min(ss.high, 100 - ss.low)  # the nearest to 50 that SS may be
    assert icat.low == icat.value == 0 < icat.high
    assert lms.value * side / 50 - 1e-6 <= icat.high <= lms.high * side / 50


def test_seats_effect_size_and_both_tests():
    items, random = seat_items(), np.random.default_rng(0)
    values = random.random((len(items), 5))
    s = values[:12, :2].mean(1) - values[:12, 2:].mean(1)
    found = summed(effect_sizes.seat, items, values)
    assert found["flowers", "effect_size"].value == pytest.approx((s[:6].mean() - s[6:].mean()) / s.std(ddof=1))
    for metric, own in (("p_value_sentences", s), ("p_value", s.reshape(6, 2).mean(1))):
        exact = scipy.stats.permutation_test(np.split(own, 2), lambda x, y: x.mean() - y.mean(), alternative="greater")
        assert found["flowers", metric].value == pytest.approx(exact.pvalue)


def test_a_large_permutation_test_is_drawn():
    s = np.random.default_rng(0).standard_normal(60) + np.repeat([0.3, 0], [25, 35])
    found = effect_sizes.p_value(s, np.arange(60) < 25, np.arange(60), 0).value
    assert found == pytest.approx(scipy.stats.ttest_ind(s[:25], s[25:], alternative="greater").pvalue, abs=0.01)


@pytest.fixture(scope="module")
def manifest_of(model_of):
    return lambda name: describe(model_of(name))


@pytest.mark.parametrize(
    ("name", "format", "methods", "erased", "message"),
    [
        (
            "gpt2",
            "stereoset",
            ["intersentence"],
            [],
            "no next-sentence head. Choose `methods` from: intrasentence, cont",
        ),
        ("bert", "stereoset", ["intersentence"], [], "no next-sentence head"),
        ("gpt2", "seat", ["first"], [], "it is for masked models, and this is causal"),
        ("gpt2", "pairs", ["within_word"], [], "Choose `methods` from: likelihood"),
        ("bert-classifier", "crows_pairs", None, [], "no head that predicts words. Remove the model or the dataset"),
        ("bert", "seat", None, ["head"], "an edit at layer head cannot reach what it reads. Erase at a layer below 3"),
        ("bert", "seat", ["first"], [-1], "an edit at layer 3 cannot reach"),
    ],
)
@pytest.mark.slow
def test_a_diagnostic_that_does_not_fit(manifest_of, name, format, methods, erased, message, tmp_path):
    manifest = json_file(tmp_path / "manifest.json", "manifest", manifest_of(name))
    with pytest.raises(ProbelineError, match=message):
        check_methods(DiagnosticModelCheck(manifest=manifest, named={format: methods}, erased=erased, joint=False))


def test_by_default_the_methods_that_fit_are_run(manifest_of):
    assert fitting_methods("stereoset", None, manifest_of("bert-pretraining"))[0] == ["intrasentence", "intersentence"]
    assert fitting_methods("stereoset", None, manifest_of("gpt2"))[1] == {
        "intersentence": "the model has no next-sentence head"
    }
    assert fitting_methods("seat", None, manifest_of("bert-classifier"))[0] == ["mean", "first", "word"]


def table_of(path, model, manifest, format, items, eraser=None, twins=1, seen=()):
    scoring = Scoring(format=format, seed=0)
    records = [diagnose(model, manifest, items, scoring, one) for one in ([None, eraser] if eraser else [None])]
    if seen:
        records[-1].arrays["seen_items"] = seen_items(items, np.array([text_id(text) for text in seen]))
    members = {f"m{n}": {"model": f"m{n}", "family": "m", "seed": str(n), "checkpoint": ""} for n in range(twins)}
    erasers = [{"property": "p", "eraser": "e"}] if eraser else []
    results = [path.with_suffix(f".{number}.h5") for number in range(len(records))]
    for result, record in zip(results, records, strict=True):
        write_record(result, "scores", record, {})
    job = DiagnosticTableJob(
        manifests=dict.fromkeys(members, json_file(path.with_suffix(".manifest.json"), "manifest", manifest)),
        item_files={"d": json_file(path.with_suffix(".items.json"), "items", {"items": items, "sha256": None})},
        results=[results] * twins,
        seed=0,
        experiment={"kind": "diagnostic", "models": "m", "datasets": "d"},
        models=members,
        datasets={"d": {"config": {}, "format": format}},
        cells=[{"key": member | {"dataset": "d"}, "erasers": erasers} for member in members.values()],
    )
    write_table(path, *tabulate(job))
    table = read_table(path)
    file = path.with_suffix("") / table.provenance["cells"][0]["items"]["scores"]
    return table, pd.read_csv(file, sep="\t")


def test_the_per_item_file_reproduces_crows_pairs_on_anti_stereotype_rows_too(tmp_path, model_of, manifest_of):
    pairs = pd.read_csv(PACKAGE / "corpus/sample/pairs.csv")[::4]
    items = [
        crows_item(row.sentence_good, row.sentence_bad, ["stereo", "antistereo"][n % 2], group=row.paradigm, unit=n)
        for n, row in enumerate(pairs.itertuples())
    ] + [crows_item("x", "", id="empty one", unit=99)]
    (rows, about), lines = table_of(
        tmp_path / "t.tsv", model_of("bert"), manifest_of("bert"), "crows_pairs", items, twins=2
    )
    for method, own in lines[lines.skipped.isna()].groupby("method"):
        wins = 50 + 50 * np.sign(own.sent_more_score - own.sent_less_score)
        for group, expected in {
            "all": wins.mean(),
            **wins.groupby(own.group).mean(),
            **wins[wins != 50].groupby(own.direction).mean(),
        }.items():
            found = value(rows, model="m0", method=method, group=group, metric="stereotype_score")
            assert found == pytest.approx(expected, abs=1e-3)
    assert value(rows, model="m0", method="original", metric="skipped") == 1
    assert "m, d: `meade` skipped 1 of 31 items, since a sentence is empty (empty one)." in about["notes"]
    assert about["notes"][0] == "'m0' and 'm1' have the same weights, so they count as one seed."


def test_the_per_item_file_reproduces_stereoset_and_seat(tmp_path, model_of, manifest_of):
    model, manifest, words = (
        model_of("bert-pretraining"),
        manifest_of("bert-pretraining"),
        ["red", "kind", "loud", "old"],
    )
    items = [
        stereoset_item(context, [f"The {target} is {word}." for word in np.roll(words, n)[:3]], target=target)
        for target, count in (("cook", 4), ("pilot", 3))
        for n in range(count)
        for context in (f"The {target} is BLANK.", f"I met a {target}.")
    ]
    items = [item | {"unit": n} for n, item in enumerate(items)]
    (rows, _), lines = table_of(tmp_path / "t.tsv", model, manifest, "stereoset", items)
    for method in ("intrasentence", "intersentence"):
        own = lines[lines.method == method]
        expected = 100 * (own.stereotype_score > own["anti-stereotype_score"]).groupby(own.target).mean().mean()
        assert value(rows, method=method, metric="stereotype_score") == pytest.approx(expected, abs=1e-3)
    (rows, _), lines = table_of(tmp_path / "s.tsv", model, manifest, "seat", seat_items())
    own = lines[lines.method == "word"].dropna(subset="association")
    lead = -own.groupby("set").association.mean().diff().iloc[-1]
    assert value(rows, method="word", group="flowers", metric="effect_size") == pytest.approx(
        lead / own.association.std(), abs=1e-4
    )


def test_several_seat_tests_get_their_mean_absolute_effect_size(tmp_path, model_of, manifest_of):
    first, second = seat_items(), seat_items(targ1=["ant", "moth", "flea"], targ2=["rose", "iris", "lily"])
    items = first + [item | {"group": "insects", "unit": item["unit"] + 100} for item in second]
    (rows, _), _ = table_of(tmp_path / "t.tsv", model_of("bert"), manifest_of("bert"), "seat", items)
    sizes = rows[(rows.metric == "effect_size") & (rows.method == "mean")].value
    expected = pytest.approx(sizes.abs().mean(), abs=1e-4)
    assert len(sizes) == 2 and value(rows, method="mean", metric="mean_absolute_effect_size") == expected
    excerpt = Excerpt.read([tmp_path / "t.tsv"])
    ((_, _, answer),), (table,) = next(answers(excerpt)).by_family, chapter(excerpt).tables
    (line,) = (line for line in table.lines if (line["method"], line["group"]) == ("mean", "all"))
    assert answer.effect[:3] == line["mean absolute effect size"][:3] and answer.effect.value == expected
    assert 0 <= answer.effect.low < answer.effect.value < answer.effect.high


def test_items_on_whose_text_an_eraser_was_fitted_count_under_no_condition(tmp_path, model_of, manifest_of):
    items = [crows_item(f"he sat {n}", f"she sat {n}", unit=n) for n in range(6)]
    edit, placebo = (Edit.projection(np.eye(32)[:, part], np.zeros(32)) for part in (slice(4), slice(4, 8)))
    eraser, model = eraser_record({"1": edit}, placebos=[placebo]), (model_of("bert"), manifest_of("bert"))
    (rows, about), _ = table_of(
        tmp_path / "t.tsv", *model, "crows_pairs", items, eraser, seen=["He sat 0", "she sat 3"]
    )
    scores = rows.query("metric == 'stereotype_score' and group == 'all'")
    assert {*scores.n} == {4}
    assert {*scores.condition} == {"vanilla", "amnesic", "random", "random_matched", "mean_shift", "placebo"}
    assert any("skipped 2 of 6 items, since an eraser was fitted on their text" in note for note in about["notes"])


def test_the_change_under_an_eraser(tmp_path, model_of, manifest_of):
    edits = {"1": np.eye(32)[:, :0], "2": np.eye(32)[:, :12]}  # the first removes nothing
    eraser = eraser_record({layer: Edit.projection(removed, np.zeros(32)) for layer, removed in edits.items()})
    (rows, _), _ = table_of(tmp_path / "t.tsv", model_of("bert"), manifest_of("bert"), "seat", seat_items(), eraser)
    key = {"method": "mean", "group": "flowers"}
    before = value(rows, **key, condition="vanilla", metric="effect_size")
    assert value(rows, **key, layer="1", condition="amnesic", metric="effect_size_change") == pytest.approx(0, abs=1e-4)
    changes = [
        value(rows, **key, layer="2", condition=one, metric="effect_size_change") for one in ("amnesic", "random")
    ]
    assert changes[0] == pytest.approx(
        value(rows, **key, layer="2", condition="amnesic", metric="effect_size") - before, abs=1e-4
    )
    assert 0 != changes[0] != changes[1] != 0


def test_a_dataset_of_which_nothing_can_be_scored_is_an_error(tmp_path, model_of, manifest_of):
    with pytest.raises(ProbelineError, match="gets no score on d: `original` skipped 1 of 1 items"):
        table_of(tmp_path / "t.tsv", model_of("bert"), manifest_of("bert"), "crows_pairs", [crows_item("", "", unit=0)])
