"""Going on from another model: init=, freeze= and grow=."""

import numpy as np
import pytest
import wordvec_rs as wv
from topics import PLAIN, arrays_of, name_of, options_for, purity, topic_ids, topic_lines, topic_of


def text(topics):
    """A tenth of the lines mix the topics, since GloVe learns nothing from pairs never seen."""
    mixed = np.random.default_rng(0).integers(10 * topics, size=(150, 16))
    lines = topic_lines(1350, topics=topics, seed=topics)
    return lines + [" ".join(map(name_of, row)) for row in mixed]


OLD_TEXT, NEW_TEXT = text(6), text(8)
NEW_WORDS = list(map(name_of, range(60, 80)))
KINDS = {
    "skipgram": options_for("skipgram"),
    "hierarchical": options_for("cbow", loss="hierarchical"),
    "fasttext": options_for("fasttext", learning_rate=0.05),
    "glove": options_for("glove"),
}


@pytest.fixture(scope="module", params=KINDS)
def old(request):
    return wv.train(OLD_TEXT, **KINDS[request.param] | {"dim": 16})


def test_new_words_learn_old_ones_hold_and_the_old_model_stays(old):
    before = arrays_of(old)
    model = wv.train(NEW_TEXT, init=old)
    assert set(model.words) == {*old.words, *NEW_WORDS}
    assert purity(model, NEW_WORDS) > 0.9
    assert purity(model, old.words) > 0.95
    assert model.options | {"learning_rate": 0} == old.options | {"learning_rate": 0}
    assert model.counts.sum() == 2 * 1500 * 16
    assert (np.diff(model.counts) <= 0).all()
    assert arrays_of(old) == before


def test_an_update_starts_where_the_old_model_ended(old, tmp_path):
    old.save(path := tmp_path / "old.safetensors")
    model = wv.train(NEW_TEXT, init=wv.load(path), epochs=0)
    np.testing.assert_allclose(model[old.words], old.vectors, atol=1e-6)
    assert wv.train(OLD_TEXT, init=old, epochs=1).report.loss[0] < old.report.loss[0]


@pytest.mark.parametrize("deterministic", [False, True])
def test_frozen_rows_keep_every_bit(old, deterministic):
    everything = wv.train(NEW_TEXT, init=old, freeze=True, deterministic=deterministic)
    assert everything[old.words].tobytes() == old.vectors.tobytes()
    assert purity(everything, NEW_WORDS) > 0.9
    some = wv.train(NEW_TEXT, init=old, freeze=iter(["w30", "w41"]), deterministic=deterministic)
    unmoved = (some[old.words] == old.vectors).all(axis=1)
    assert set(np.compress(unmoved, old.words)) == {"w30", "w41"}


def test_without_growth_the_rows_keep_their_order(old):
    model = wv.train(NEW_TEXT, init=old, grow=False)
    assert model.words == old.words
    assert model.report.words_dropped == len(NEW_WORDS)
    assert not np.array_equal(model.vectors, old.vectors)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("freeze", [False, True])
def test_foreign_vectors(kind, freeze):
    ours = wv.train(OLD_TEXT, **PLAIN | {"dim": 16})
    foreign = wv.Embeddings([*ours.words, "unseen"], np.vstack([ours.vectors, np.ones(16)]))
    options = KINDS[kind] | {"dim": None, "init": foreign, "freeze": freeze}
    start = wv.train(NEW_TEXT, **options | {"epochs": 0})
    np.testing.assert_allclose(start[foreign.words], foreign.vectors, atol=1e-5)
    model = wv.train(NEW_TEXT, **options)
    assert purity(model.slim([*ours.words, *NEW_WORDS]), NEW_WORDS) > 0.9
    assert np.array_equal(model[foreign.words], foreign.vectors) == freeze


def test_a_grown_tree_keeps_the_old_predictions():
    old = wv.train(OLD_TEXT, loss="hierarchical", **PLAIN)
    grown = wv.train([*OLD_TEXT, "w00 rare rarer"], init=old, epochs=0)
    before, after = dict(old.predict(["w50"], k=99)), dict(grown.predict(["w50"], k=99))
    assert sum(after.values()) == pytest.approx(1)
    # The new words share the leaf of one old word.
    assert sum(after[word] != pytest.approx(before[word]) for word in before) == 1


def test_the_n_grams_of_frozen_words_do_not_move():
    old = wv.train(OLD_TEXT, **KINDS["fasttext"])
    model = wv.train(NEW_TEXT, init=old, freeze=True)
    rows = model._arrays.subwords.rows_of(old._arrays.subwords.used)
    assert np.array_equal(model._arrays.subwords.vectors[rows], old._arrays.subwords.vectors)


def test_old_words_train_however_rare_and_text_is_split_as_before():
    old = wv.train(OLD_TEXT, **PLAIN | {"min_count": 5, "lowercase": True, "tokenize": "words"})
    model = wv.train(["W10, W20 novel!"], init=old)
    assert set(model.words) == set(old.words)
    assert not np.array_equal(model["w10"], old["w10"])
    assert np.array_equal(model["w30"], old["w30"])


def test_a_corpus_of_tokens_gets_the_models_case_and_phrases():
    lines = [f"New York {line}" for line in OLD_TEXT]
    phrases = wv.Phrases(lines, lowercase=True, scoring="npmi", threshold=0.9)
    old = wv.train(lines, phrases=phrases, lowercase=True, **PLAIN)
    day = [["New", "York", "W10", "W20"]] * 9
    direct, encoded = (wv.train(each, init=old, workers=1) for each in (day, wv.Corpus(day)))
    assert "new_york" in old and set(encoded.words) == set(old.words)
    assert arrays_of(encoded) == arrays_of(direct)
    assert (encoded.phrases, encoded.options) == (phrases, direct.options)


def test_a_lower_cased_corpus_does_not_update_a_cased_model():
    old = wv.train([f"Paris {line}" for line in OLD_TEXT], **PLAIN)
    with pytest.raises(ValueError, match="keep their case"):
        wv.train(wv.Corpus(["Paris is large, and old."] * 9), init=old)


def test_an_explicit_rate_holds_for_one_update():
    first = wv.train(NEW_TEXT, init=wv.train(OLD_TEXT, **PLAIN), learning_rate=0.003)
    second = wv.train(NEW_TEXT, init=first)
    assert (first.options["learning_rate"], second.options["learning_rate"]) == (0.003, 0.025)
    assert [each.report.details["step"] for each in (first, second)] == ["learning_rate", "counts"]
    assert second.report.details["updates"] == 2


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_vectors_without_counts_are_not_overwritten_by_a_little_data(order):
    trained = wv.train(topic_lines(6000, topics=100), **PLAIN | {"dim": 16})
    old = wv.Embeddings(trained.words[order], trained.vectors[order])
    # In this day's data, two topics are mixed up.
    words = [word for word in trained.words if topic_of(word) < 2]
    day = np.random.default_rng(0).choice(words, (40, 16)).tolist()
    day += [["wx0", *words[:5]]] * 5
    assert purity(wv.train(day, init=old, sample=0, learning_rate=0.2), words) < 0.7
    model = wv.train(day, init=old, sample=0)
    assert purity(model, words) > 0.95
    assert "wx0" in model and model.counts is None


def test_another_method_brings_its_own_defaults():
    old = wv.train(OLD_TEXT, **KINDS["glove"])
    fresh = wv.train(OLD_TEXT, method="cbow", dim=8)
    assert wv.train(OLD_TEXT, init=old, method="cbow").options == fresh.options


def test_what_does_not_fit_is_refused():
    old = wv.train(OLD_TEXT, **PLAIN)
    with pytest.raises(ValueError, match="init= has dim=8"):
        wv.train(NEW_TEXT, init=old, dim=9)
    with pytest.raises(KeyError, match=r"'w07' is in freeze=, but not in init="):
        wv.train(NEW_TEXT, init=old, freeze=["w07"])
    with pytest.raises(TypeError, match="a list of words"):
        wv.train(NEW_TEXT, init=old, freeze="w10")
    with pytest.raises(TypeError, match="holds integers"):
        wv.train(topic_ids(10), init=old)
    with pytest.raises(ValueError, match="no word of the corpus is in init="):
        wv.train(["x y"], init=old, grow=False)
