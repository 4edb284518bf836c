"""A user's own eraser, stored direction and behaviour, on a model whose truth is known."""

import re

import numpy as np
import pytest
import torch
from builders import classes_in_noise, value
from concept_erasure import LeaceEraser as Oracle
from planted import UNUSED, WIDTH, World
from safetensors.torch import save_file
from subject import experiment_with
from workspace import ROOT, Workspace

from probeline.erasers.direction import read_directions
from probeline.erasers.direction_settings import Direction
from probeline.erasers.own import AdaptedEraser, as_edit
from probeline.erasers.own_settings import OwnEraser
from probeline.errors import ProbelineError
from probeline.files import sha256
from probeline.probes.linear import LinearProbe
from probeline.store.records import Record, write_record
from probeline.store.table import read_table, read_verdicts

pytestmark = pytest.mark.xdist_group("own methods")
EXAMPLES = {
    name: code
    for code, name in re.findall(r"(?s)```python\n(# (\w+\.py)\n.*?)```", (ROOT / "docs/extending.md").read_text())
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("planted"))


@pytest.fixture
def examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, code in EXAMPLES.items():
        (tmp_path / name).write_text(code)


def planted(world, property):
    """The difference between the mean embeddings of the property's two classes of nouns."""
    annotation, table = world.annotations["train"], world.model.network.get_input_embeddings().weight.numpy()
    nouns = table[[int(words[1][1:]) for words in annotation["words"]]]
    signs = np.array([int(labels[property][1]) for labels in annotation["labels"]])
    return nouns[signs > 0].mean(axis=0) - nouns[signs < 0].mean(axis=0)


def test_the_examples_are_short():
    assert max(len(EXAMPLES[name].splitlines()) for name in ("erasing.py", "agreement.py")) < 25


@pytest.mark.parametrize("property,verdict", [("used", "used"), ("unused", UNUSED)])
def test_the_docs_eraser_gets_every_control_and_the_right_verdicts(world, examples, property, verdict):
    """One property a study: a projection's placebos do so much damage here that 19 cannot decide two comparisons."""
    eraser = {"method": "erasing.py:Spectral", "options": {"rank": 1}}
    rows, verdicts = world.study([property], layers=[1], erasers=eraser)
    assert verdicts.verdict[property, "Spectral"] == verdict
    assert {"random", "random_matched", "placebo"} <= {*rows.condition}
    assert property == "unused" or "within_strata_placebo" in {*rows.condition}  # only `used` has a rival
    assert value(rows, metric="rank", condition="placebo") == 1


def test_the_docs_behaviour_gets_the_right_verdicts_and_a_plain_loops_scores(tmp_path, examples):
    # Without a large mean, erasing `unused` shortens the rows, and the last norm then really does widen the margin.
    world = World(tmp_path, mean=3)
    rows, verdicts = world.study(["used", "unused"], layers=[1], behaviour="agreement.py:Agreement")
    assert list(verdicts.xs("leace", level="method").verdict) == ["used", UNUSED]
    tokenizer, sentences = world.model.tokenizer, world.annotations["dev"]["words"]
    ids = torch.tensor([tokenizer.convert_tokens_to_ids(words) for words in sentences])
    logits = world.model.network(ids).logits[:, 1]
    rivals = sum(tokenizer.convert_tokens_to_ids(["is", "are"])) - ids[:, 2]
    margins = (logits.gather(1, ids[:, 2:]) - logits.gather(1, rivals[:, None])).double()
    unedited = {"property": "used", "condition": "vanilla"}
    assert value(rows, metric="task_loss", **unedited) == pytest.approx(
        -margins.sigmoid().log().mean().item(), rel=1e-4
    )
    assert value(rows, metric="task_accuracy", **unedited) == pytest.approx(100 * (margins > 0).double().mean().item())


@pytest.mark.parametrize(
    "items,score,message",
    [
        ("yield 9, 'a'", "return 1, 'a'", "from 0 to 2 here"),
        ("yield 0, 'a'", "return 1, 'a'", "nothing that can be scored"),
        ("yield 1, 'a'", "return float('nan'), 'a'", "finite loss"),
        ("yield 1, 'a'", "return 1", "finite loss"),
    ],
)
def test_a_faulty_behaviour_is_refused(world, tmp_path, items, score, message):
    (tmp_path / "b.py").write_text(f"class B:\n def items(self, *_):\n  {items}\n def score(self, *_):\n  {score}\n")
    np.save(tmp_path / "d.npy", np.ones(WIDTH))
    with pytest.raises(ProbelineError, match=message):
        world.study([], behaviour=f"{tmp_path}/b.py:B", erasers={"method": "direction", "file": f"{tmp_path}/d.npy"})


def test_a_transform_becomes_the_same_edit_on_other_rows():
    x, y = classes_in_noise()
    oracle = Oracle.fit(torch.tensor(x[:1000]), torch.nn.functional.one_hot(torch.tensor(y[:1000])))
    edit = as_edit(lambda rows: oracle(torch.tensor(rows)), x[:1000])
    assert edit.rank == 3 and np.allclose(edit.apply(x[1000:]), oracle(torch.tensor(x[1000:])), atol=1e-3)
    assert np.allclose(edit.centre, x[:1000].mean(axis=0), atol=1e-3)


def test_a_projection_through_the_origin_is_known_as_one():
    x, _ = classes_in_noise()
    edit = as_edit(lambda rows: rows * (np.arange(24) > 1), x)
    assert edit.rank == 2 and not edit.centre.any()


@pytest.mark.parametrize(
    "transform,message",
    [
        (np.tanh, "not of the form"),
        (lambda x: x - x.mean(axis=0), "not of the form"),
        (lambda x: x + 1, "not of the form"),
        (lambda x: x[:, 1:], "Keep their shape"),
    ],
)
def test_a_transform_that_is_no_edit_is_refused(transform, message):
    with pytest.raises(ProbelineError, match=message):
        as_edit(transform, classes_in_noise()[0])


@pytest.mark.parametrize(
    "stored,tested,verdict",
    [("used", "used", "used"), ("unused", "unused", UNUSED), ("used", "unused", "inconclusive")],
)
@pytest.mark.slow
def test_a_stored_direction_is_tested_against_the_named_property(world, tmp_path, stored, tested, verdict):
    np.save(tmp_path / "d.npy", planted(world, stored))
    _, verdicts = world.study([tested], layers=[1], erasers={"method": "direction", "file": f"{tmp_path}/d.npy"})
    assert verdicts.verdict[tested, "direction"] == verdict
    assert ("do not hold all" in verdicts.reason[tested, "direction"]) == (stored != tested)


def test_placebos_remove_as_many_directions_as_are_stored(world, tmp_path):
    np.save(tmp_path / "d.npy", np.random.default_rng(0).normal(size=(3, WIDTH)))
    rows, _ = world.study(["unused"], erasers={"method": "direction", "file": f"{tmp_path}/d.npy"})
    assert value(rows, metric="rank", condition="placebo") == 3
    assert rows.n[rows.metric == "largest_damage"].item() == 19


def test_without_a_property_a_direction_gets_the_random_controls_and_no_verdict(world, tmp_path):
    np.save(tmp_path / "d.npy", planted(world, "used"))
    rows, verdicts = world.study(
        [], layers=[1], erasers={"method": "direction", "file": f"{tmp_path}/d.npy", "keep_mean": True}
    )
    assert verdicts.empty and {*rows.condition} == {"vanilla", "amnesic", "random", "random_matched"}
    assert value(rows, metric="excess_drop", condition="random") > 10


def test_only_stored_directions_can_do_without_a_property():
    with pytest.raises(ValueError, match="Add the properties"):
        experiment_with(properties=[])
    with pytest.raises(ValueError, match="needs a property"):
        experiment_with(properties=[], erasers={"method": "direction", "file": "d.npy"}, given="upos")


def test_each_kind_of_file_gives_the_span_of_its_vectors(tmp_path):
    x, y = classes_in_noise(classes=3)
    weights = LinearProbe(penalties=[0.1]).fit(x, y).weights()
    vectors = torch.tensor(weights["coef"][:2] - weights["coef"][2]).contiguous()
    probe = Record({f"layers/6/probe/{name}": array for name, array in weights.items()}, {"layers": {"6": {}}})
    write_record(tmp_path / "probe.h5", "probe", probe, {})
    np.save(tmp_path / "d.npy", vectors)
    save_file({"any": vectors}, tmp_path / "only.safetensors")
    save_file({"5": torch.ones(24), "6": vectors}, tmp_path / "by layer.safetensors")
    for file in tmp_path.iterdir():
        basis = read_directions(Direction(file=str(file)), "6")
        assert basis.shape == (24, 2) and np.allclose(vectors.numpy() @ basis @ basis.T, vectors, atol=1e-5), file
    for name, message in (("probe.h5", "not fitted at layer 7"), ("by layer.safetensors", "no tensor '7'")):
        with pytest.raises(ProbelineError, match=message):
            read_directions(Direction(file=str(tmp_path / name)), "7")


@pytest.mark.parametrize(
    "array,message",
    [
        (np.zeros(8), "only zeros"),
        (np.ones((8, 2)), "Transpose"),
        (np.ones((2, 2, 8)), "has the shape"),
        (np.full(8, np.nan), "NaN"),
        (np.array([{}]), "cannot be read"),
    ],
)
def test_a_file_without_directions_is_refused(tmp_path, array, message):
    np.save(tmp_path / "d.npy", array)
    with pytest.raises(ProbelineError, match=f"d.npy: .*{message}"):
        read_directions(Direction(file=str(tmp_path / "d.npy")), "1")


@pytest.mark.slow
def test_a_study_runs_all_three_to_its_report_and_follows_their_files(tmp_path, folder_of):
    space = Workspace.create(tmp_path / "work", folder_of("llama"))
    for name, code in EXAMPLES.items():
        (space.folder / name).write_text(code)
    np.save(space.folder / "d.npy", np.arange(32))
    direction, used = {"method": "direction", "file": "d.npy"}, space.config["experiments"]["used"]
    space.config["experiments"] = {
        "used": used
        | {"erasers": ["erasing.py:Spectral", direction], "behaviour": "agreement.py:Agreement", "placebos": 19},
        "bare": used | {"erasers": [direction], "properties": []},
    }
    space.config["figures"] = {"formats": ["png"], "dpi": 50}
    space.save()
    space.run()
    assert {*read_verdicts(space.table("used")).method} == {"Spectral", "direction", ""}
    assert read_verdicts(space.table("bare")).empty
    assert read_table(space.table("bare")).provenance["method_checksums"] == {
        "direction": sha256(space.folder / "d.npy")
    }
    page = (space.folder / "results/study/report.html").read_text()
    assert (
        "with Spectral and a projection of stored directions" in page and "the loss and accuracy of Agreement" in page
    )
    np.save(space.folder / "d.npy", np.arange(32) + 1)
    erasers = [job for job in space.planned() if job.startswith("eraser:")]
    assert len(erasers) == 2 and all(job.endswith("direction") for job in erasers)


def test_an_eraser_that_moves_the_mean_gets_the_control_for_that(world, tmp_path):
    (tmp_path / "e.py").write_text(EXAMPLES["erasing.py"].replace("x.mean(axis=0)", "x[y == 0].mean(axis=0)"))
    rows, _ = world.study(["unused"], erasers=f"{tmp_path}/e.py:Spectral")
    assert value(rows, metric="displacement", condition="mean_shift") > 0


def test_an_eraser_cannot_change_the_rows_and_labels_of_the_study():
    class InPlace:
        def fit(self, x, y):
            x -= 1
            y -= 1

        def transform(self, x):
            return x

    x, y = classes_in_noise()
    rows, labels = x.copy(), y.astype(float)
    eraser = AdaptedEraser(InPlace).fit(rows, labels)
    assert np.array_equal(rows, x) and np.array_equal(labels, y) and not eraser.moves_mean_


def test_a_file_that_an_option_names_is_part_of_the_key(examples, tmp_path):
    eraser, checksums = OwnEraser(code="erasing.py:Spectral", options={"lists": ["w.txt"], "text": "a" * 999}), set()
    for words in ("is", "are"):
        (tmp_path / "w.txt").write_text(words)
        checksums.add(eraser.checksum())
    assert len(checksums) == 2


def test_a_behaviour_reads_labels_as_a_config_does_and_may_have_a_negative_loss(world, tmp_path):
    code = "class B:\n def __init__(self, name): self.name = name\n def score(self, p, _): return p[0], 1\n"
    (tmp_path / "b.py").write_text(code + " def items(self, words, labels, _): yield 2, labels[self.name][1]\n")
    np.save(tmp_path / "d.npy", np.ones(WIDTH))
    keys = {"erasers": {"method": "direction", "file": f"{tmp_path}/d.npy"}}
    rows, _ = world.study([], behaviour={"method": f"{tmp_path}/b.py:B", "options": {"name": "used=1"}}, **keys)
    (loss,) = rows[(rows.metric == "task_loss") & (rows.condition == "vanilla")].itertuples()
    assert loss.ci_low < loss.value < loss.ci_high < 0
    assert 40 < value(rows, metric="task_accuracy", condition="vanilla") < 60
    with pytest.raises(ProbelineError, match="Did you mean 'used'"):
        world.study([], behaviour={"method": f"{tmp_path}/b.py:B", "options": {"name": "usd"}}, **keys)
