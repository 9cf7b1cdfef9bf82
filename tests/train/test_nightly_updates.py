"""Many small updates: their step, rare words, empty days, retirement and the gate."""

import json
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv
from topics import PLAIN, options_for, purity, same, topic_lines
from wordvec_rs._model import pending
from wordvec_rs._model.tree import levels, subtree_sums
from wordvec_rs.cli import main

ONE = {"workers": 1}
ITEMS, NEW = 300, range(5, 300, 10)
TEXT = topic_lines(600)
KINDS = {
    "skipgram": {},
    "cbow": {"method": "cbow"},
    "hierarchical": {"loss": "hierarchical"},
    "softmax": {"loss": "softmax", "method": "cbow"},
    "subwords": {"subwords": (3, 3)},
}


def sessions(count, seed, without=()):
    """Items lie on a ring, and half of a session is near one point of it. The rest is noise."""
    random = np.random.default_rng(seed)
    near = random.integers(ITEMS, size=(count, 1)) + random.integers(10, size=(count, 10))
    noise = random.integers(ITEMS, size=near.shape)
    drawn = np.where(random.random(near.shape) < 0.5, near % ITEMS, noise)
    return [[name(item) for item in row if item not in without] for row in drawn.tolist()]


def name(item):
    return f"{item * 7 % ITEMS:03}"  # so that n-grams say nothing about the ring


def closeness(model, items):
    """The share of the items' ten nearest neighbours that can be in a session with them."""
    place = {name(item): item for item in range(ITEMS)}
    found = model.most_similar_batch([name(item) for item in items])
    gaps = np.array([[place[word] for word, _ in near] for near in found]) - np.c_[list(items)]
    return np.mean(np.minimum(gaps % ITEMS, -gaps % ITEMS) < 10)


def nights(model, days, **options):
    for day in days:
        model = wv.train(day, init=model, **ONE, **options)
    return model


@pytest.mark.parametrize("kind", KINDS)
def test_small_days_teach_new_items_and_leave_old_ones_as_good(kind):
    options = {"dim": 16, "sample": 0, "epochs": 6, "window": 3} | KINDS[kind] | ONE
    base, days = sessions(1500, 0, NEW), [sessions(45, seed) for seed in range(1, 21)]
    old = wv.train(base, **options)
    model = nights(old, days)
    retrained = wv.train(base + [line for day in days for line in day], **options)
    known = [item for item in range(ITEMS) if item not in NEW]
    assert closeness(model.slim(old.words), known) > closeness(old, known) - 0.01
    assert closeness(model, NEW) > 0.85 * closeness(retrained, NEW) > 0.2


def test_the_gate_stops_an_update_that_forgets(tmp_path, monkeypatch, capsys):
    old = wv.train(sessions(2000, 0), dim=16, sample=0, **ONE)
    day, held_out = sessions(100, 1), sessions(2000, 2)
    good, bad = nights(old, [day]), nights(old, [day], learning_rate=0.05)
    assert wv.check_update(good, old, held_out)
    result = wv.check_update(bad, old, iter(held_out))
    assert not result
    assert (result.before, result.after) == (wv.hit_rate(old, held_out), wv.hit_rate(bad, held_out))
    assert wv.check_update(bad, old, held_out, tolerance=0.5).to_pandas()["passed"].all()

    monkeypatch.chdir(tmp_path)
    for path, model in {"old": old, "good": good, "bad": bad}.items():
        model.save(path)
    Path("held").write_text("\n".join(map(" ".join, held_out)))
    pairs = [(at, gap) for at in range(ITEMS) for gap in range(1, 20)]
    Path("pairs").write_text("".join(f"{name(a)} {name(a + gap)} {-gap}\n" for a, gap in pairs))
    for measure in ("--held-out held", "--test-set pairs"):
        assert main(f"check good old {measure}".split()) == 0
        assert main(f"check bad old {measure}".split()) == 9
        assert "the score fell" in capsys.readouterr().err
    with pytest.raises(TypeError, match="either held_out"):
        wv.check_update(good, old)


@pytest.fixture(scope="module")
def old():
    return wv.train(TEXT, **PLAIN | {"min_count": 5}, **ONE)


def test_an_explicit_rate_is_plain_sgd_whatever_the_counts(old):
    heavy = old._arrays.vocabulary.with_counts(1000 * old.counts)
    heavy = wv.Embeddings._from_arrays(replace(old._arrays, vocabulary=heavy))
    moved = {
        rate: [
            nights(each, [TEXT[:20]], learning_rate=rate, grow=False).vectors
            for each in (old, heavy)
        ]
        for rate in (None, 0.025)
    }
    np.testing.assert_allclose(*moved[0.025], atol=1e-3)
    light, firm, plain = (np.abs(v - old.vectors).sum() for v in (*moved[None], moved[0.025][1]))
    assert 100 * firm < light < 0.75 * plain


def test_a_word_that_is_rare_each_day_joins_within_the_week(old, tmp_path):
    model = old
    for night in range(1, 6):
        assert "rare" not in model
        nights(model, [["w02 w12 rare w22 w32", f"w00 once{night} w10"]]).save(
            tmp_path / f"{night}"
        )
        model = wv.load(tmp_path / f"{night}")
        assert model.pending.get("rare", 5) == night
    assert model.counts[model.index("rare")] == 5
    assert model.most_similar("rare")[0].word.endswith("2")
    assert model.pending == {f"once{night}": 1 for night in range(1, 6)}
    assert nights(model, [["w00 w10 other"]], grow=False).pending == model.pending
    assert not model.slim().pending


@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
def test_a_word_keeps_what_it_learnt_before_it_joined(loss):
    old = wv.train(TEXT, **PLAIN | {"min_count": 5, "loss": loss}, **ONE)
    model = nights(old, [["w02 w12 rare w22 w32"]] * 4 + [["w00 w10 other"]])
    assert model.words == sorted(old.words, key=model.index)
    turned = wv.align(model, wv.train(TEXT, **PLAIN, seed=1)).model
    for each in (model, turned):
        joined = nights(each, [["rare", "w00 w10"]])  # alone, it learns nothing
        assert all(word.endswith("2") for word in joined.most_similar("rare", k=5).words)


def test_a_full_table_forgets_the_words_seen_longest_ago(old, monkeypatch):
    monkeypatch.setattr(pending, "LEAST_WORDS", 2)
    monkeypatch.setattr(pending, "WORDS_PER_ROW", 0)
    model = nights(old, [[f"w00 w10 {word}"] for word in "abac"])
    assert model.pending == {"c": 1, "a": 2}


@pytest.mark.parametrize("method", ["skipgram", "glove"])
def test_an_empty_day_changes_nothing(method, tmp_path):
    old = wv.train(TEXT, **options_for(method, min_count=5, epochs=1))
    (tmp_path / "blank").write_bytes(b"\xef\xbb\xbf\r\n\r\n")
    (tmp_path / "folder").mkdir()
    arrays = np.empty((0, 4), int)
    for day in (
        [],
        [[]],
        iter(()),
        arrays,
        tmp_path / "blank",
        tmp_path / "folder",
        ["w00", "w10"],
    ):
        with pytest.warns(UserWarning, match="the model is unchanged"):
            assert wv.train(day, init=old) is old
    for day in (["x y x"], ["x", "x", "y", "w00"]):
        with pytest.warns(UserWarning, match="the model is unchanged"):
            model = wv.train(day, init=old)
        assert same(model, old)
        assert model.pending == {"x": 2, "y": 1}
    with pytest.raises(FileNotFoundError):
        wv.train(tmp_path / "absent", init=old)


@pytest.mark.parametrize(
    "options",
    [
        options_for("skipgram", loss=("hierarchical", "negative")),
        options_for("fasttext"),
        options_for("glove"),
    ],
)
def test_retired_words_leave_the_training_state_behind(options, tmp_path):
    old = wv.train(TEXT, **options, **ONE)
    gone = [word for word in old.words if word.endswith("3") or word == "w00"]
    old.retire(gone).save(tmp_path / "model")
    model = wv.load(tmp_path / "model")
    assert model.words == [word for word in old.words if word not in gone]
    rows = [old.index(word) for word in model.words]
    for table in map(
        attrgetter, ("vectors", "context_vectors", "biases", "_arrays.word2vec.own_vectors")
    ):
        if (values := table(old)) is not None:
            assert np.array_equal(table(model), values[rows])
    day = [line for line in TEXT if not set(line.split()) & set(gone)]
    updated, slimmed = (nights(each, [day]) for each in (model, old.slim(model.words)))
    assert updated.report.loss[0] < slimmed.report.loss[0]
    assert purity(updated) > purity(old) - 0.05


def decisions(model):
    """For each word, the node vector and the turn at each step of its path."""
    tree, paths, stack = model._arrays.word2vec.tree, {}, [(0, ())]
    while stack:
        node, path = stack.pop()
        if node < 0:
            paths[model.words[~node]] = path
            continue
        for side, child in enumerate(tree.children[node]):
            assert child < 0 or child > node
            stack.append((child, (*path, (tree.vectors[node].tobytes(), side))))
    return paths


@pytest.mark.parametrize("kept", [2, 7, 59])
def test_a_pruned_tree_keeps_the_decisions_that_still_part_two_words(kept):
    old = wv.train(TEXT, loss="hierarchical", **PLAIN)
    words = np.random.default_rng(kept).permutation(old.words).tolist()
    before = {word: path for word, path in decisions(old).items() if word in words[:kept]}
    turns = {turn for path in before.values() for turn in path}
    expected = {
        word: tuple((node, side) for node, side in path if (node, 1 - side) in turns)
        for word, path in before.items()
    }
    assert decisions(old.retire(words[kept:])) == expected


def test_the_tree_stays_shallow_over_many_updates():
    model = wv.train(TEXT, loss="hierarchical", **PLAIN | {"epochs": 1})
    model = nights(model, [[[f"n{night}.{n}" for n in range(8)]] for night in range(40)])
    children = model._arrays.word2vec.tree.children
    assert len(levels(children)) < 40
    assert subtree_sums(children, model.counts.astype(float))[0] == model.counts.sum()


def test_what_cannot_be_retired(old):
    waiting = nights(old, [["w00 w10 rare"]])
    assert not waiting.retire(["rare"]).pending
    assert same(old.retire(["absent"], missing="skip"), old)
    with pytest.raises(KeyError, match="absent"):
        old.retire(["absent"])
    with pytest.raises(KeyError, match="its keys are strings"):
        old.retire([7], missing="skip")
    with pytest.raises(TypeError, match="a list of words"):
        old.retire("w00")
    with pytest.raises(ValueError, match="would leave 1 of 60"):
        old.retire(old.words[1:])


def test_the_command_retires_words_on_an_empty_day(old, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    old.save("old")
    Path("day").write_text("")
    Path("gone").write_text("w00\nnever\n")
    assert (
        main(["train", "day", "--init", "old", "--retire-words", "gone", "-o", "new", "--json"])
        == 0
    )
    printed = capsys.readouterr()
    assert json.loads(printed.out)["unchanged"]
    assert "the model is unchanged" in printed.err
    assert same(wv.load("new"), old.retire(["w00"]))


def test_an_update_resumes_from_a_checkpoint_to_the_same_arrays(tmp_path):
    old = wv.train(TEXT, **options_for("fasttext", loss=("hierarchical", "negative")))
    day = [*TEXT[:50], "w00 new w10"]
    options = {"init": old, "epochs": 3, "checkpoint": tmp_path, **ONE}
    epochs = []

    def interrupt(epoch):
        if epoch.number == 2:
            raise KeyboardInterrupt

    unbroken = wv.train(day, **options, on_epoch=lambda epoch: epochs.append(epoch.snapshot()))
    assert same(epochs[-1], unbroken)
    with pytest.raises(KeyboardInterrupt):
        wv.train(day, **options, on_epoch=interrupt)
    assert same(wv.train(day, **options, on_epoch=epochs.append), unbroken)
    assert len(epochs) == 5


def test_a_model_of_version_1_is_updated():
    old = wv.load(Path(__file__).parents[1] / "data" / "model-v1.safetensors")
    model = wv.train([[*old.words, "newcomer"]] * 5, init=old, sample=0)
    assert model.report.details["step"] == "counts"
    assert set(model.words) >= {*old.words, "newcomer"}
