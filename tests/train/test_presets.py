"""A preset fills in the options that the call leaves out, and the model records them."""

import json

import pytest
import wordvec_rs as wv
from topics import purity, same, topic_lines, topic_of
from wordvec_rs._options import OPTIONS
from wordvec_rs._options.presets import PRESETS, CorpusSize, Preset, WordRun
from wordvec_rs.cli import main

LINES = [*topic_lines(50), "w00 rare"]
QUICK = {"dim": 4, "epochs": 1, "workers": 1}


@pytest.fixture
def sized(monkeypatch):
    """A preset in the place of "items", whose values show what it was told."""

    def after_reading(run, size):
        return {"epochs": size.tokens // 400, "window": size.words, "sample": 0, "dim": 6}

    monkeypatch.setitem(PRESETS, "items", Preset({"min_count": 1}, after_reading))


def chosen(model, *names):
    return tuple(model.options[name] for name in names)


def test_a_preset_follows_the_corpus(sized):
    model = wv.train(LINES, preset="items")
    assert chosen(model, "preset", "min_count", "sample") == ("items", 1, 0)
    assert chosen(model, "epochs", "window") == (2, 61)
    assert (len(model.report.loss), model.vectors.shape) == (2, (61, 6))
    assert wv.train(LINES * 2, preset="items").options["epochs"] == 4


def test_an_explicit_option_wins(sized):
    model = wv.train(LINES, preset="items", min_count=2, sample=0.5, **QUICK)
    assert chosen(model, "min_count", "sample", "epochs", "dim", "window") == (2, 0.5, 1, 4, 60)


def test_what_does_not_apply_or_is_settled_is_passed_over(sized):
    assert "window" not in wv.train(LINES, preset="items", context="sentence").options
    glove = wv.train(wv.cooccurrences(LINES, window=2), preset="items", method="glove")
    assert "sample" not in glove.options
    assert chosen(glove, "window", "dim") == (2, 6)
    assert wv.train(wv.Corpus(LINES, min_count=2), preset="items").options["min_count"] == 2


def test_an_update_keeps_what_was_chosen_and_a_new_preset_keeps_the_shape(sized):
    first = wv.train(LINES, preset="items")
    for again in ({}, {"preset": "items"}):
        updated = wv.train(LINES * 2, init=first, **again)
        assert chosen(updated, "preset", "epochs") == ("items", 2)
    updated = wv.train(LINES, init=wv.train(LINES, **QUICK), preset="items")
    assert chosen(updated, "dim", "epochs", "min_count") == (4, 2, 1)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_recorded_options_repeat_the_run(preset):
    model = wv.train(LINES, preset=preset, **QUICK)
    spelled = {name: model.options.get(name) for name in OPTIONS} | {"preset": None}
    assert same(model, wv.train(LINES, workers=1, **spelled))


@pytest.mark.parametrize("items", [3, 60])
def test_the_preset_for_items_learns_a_small_catalogue(items):
    sessions = [[(start + step) % items for step in range(8)] for start in range(120)]
    model = wv.train(sessions, preset="items", dim=16, workers=1)
    assert model.report.tokens_trained == 960 * model.options["epochs"]
    assert {1, items - 1} == set(model.predict(0, k=2, include_inputs=False).words)


def test_an_unknown_preset_lists_the_known():
    with pytest.raises(ValueError, match=r"preset.*items"):
        wv.train(LINES, preset="products")


def test_the_flag(sized, tmp_path, capsys):
    (tmp_path / "in.txt").write_text("\n".join(LINES))
    paths = [str(tmp_path / "in.txt"), "-o", str(tmp_path / "out")]
    assert main(["train", *paths, "--preset", "items", "--window", "2", "--json"]) == 0
    options = json.loads(capsys.readouterr().out)["options"]
    assert (options["preset"], options["epochs"], options["window"]) == ("items", 2, 2)


def test_text_trains_summed_cbow_with_subwords():
    model = wv.train(topic_lines(300), preset="text", dim=16, workers=1)
    assert chosen(model, "method", "combine", "subwords") == ("cbow", "sum", [3, 5])
    assert model.options["sample"] == 100 / model.report.tokens
    assert purity(model) > 0.9
    assert topic_of(model.most_similar("w03s", k=1)[0][0]) == 3
    assert wv.train(LINES, **QUICK).options["combine"] == "input"


@pytest.mark.parametrize(
    ("tokens", "epochs", "sample"),
    [(50, 40, 1), (10**6, 23, 1e-4), (17 * 10**6, 9, 5e-5), (10**10, 5, 5e-5)],
)
def test_text_makes_more_of_a_smaller_corpus(tokens, epochs, sample):
    options = PRESETS["text"].after_reading(WordRun("cbow"), CorpusSize(tokens, 10))
    assert (options["epochs"], options["sample"]) == (epochs, sample)


def test_text_takes_longer_steps_in_fewer_epochs():
    def rate(**options):
        options |= {"dim": 4, "workers": 1}
        return wv.train(LINES, preset="text", **options).options["learning_rate"]

    assert [rate(), rate(epochs=10), rate(epochs=160), rate(epochs=1)] == [0.05, 0.1, 0.025, 0.14]
    assert rate(epochs=1, deterministic=True) == rate(epochs=1, method="skipgram") == 0.07
    assert rate(epochs=1, learning_rate=0.01) == 0.01


def test_text_yields_to_another_loss_method_or_earlier_model():
    assert "combine" not in wv.train(LINES, preset="text", loss="hierarchical", **QUICK).options
    assert "subwords" not in wv.train(LINES, preset="text", method="svd", dim=4).options
    old = wv.train(LINES, **QUICK)
    updated = wv.train(LINES, preset="text", init=old, freeze=True, epochs=1)
    assert chosen(updated, "method", "combine", "subwords") == ("skipgram", "input", None)


def test_a_presets_subwords_take_buckets_and_yield_to_features():
    assert wv.train(LINES, preset="text", buckets=500, **QUICK).options["buckets"] == 500
    model = wv.train(LINES, preset="text", features={"w00": ["red"]}, **QUICK)
    assert not model.options["subwords"] and model.compose(["red"]).any()


def test_a_presets_subwords_can_be_left_out(tmp_path):
    (tmp_path / "in.txt").write_text("\n".join(LINES))
    paths = [str(tmp_path / "in.txt"), "-o", str(tmp_path / "out")]
    assert main(["train", *paths, "--preset", "text", "--no-subwords", "--dim", "4"]) == 0
    model = wv.load(tmp_path / "out")
    assert (model._arrays.subwords, model.options["combine"]) == (None, "sum")
    assert wv.train(LINES, init=model, preset="text")._arrays.subwords is None
    with pytest.raises(ValueError, match="fasttext' without subwords"):
        wv.train(LINES, method="fasttext", subwords=False)
