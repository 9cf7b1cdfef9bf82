"""Wrapping vectors, looking words up, predicting, and feeding other models."""

import copy
import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
import wordvec_rs as wv
from wordvec_rs._model.arrays import ModelArrays
from wordvec_rs._model.states import Word2VecState
from wordvec_rs._model.subwords import Subwords
from wordvec_rs._model.tree import Tree
from wordvec_rs._vocabulary import Vocabulary

WORDS = ["the", "cat", "sat", "naïve"]
VECTORS = np.array([[1, 0], [0, 2], [3, 3], [-1, 1]], np.float32)


@pytest.fixture
def model():
    return wv.Embeddings(WORDS, VECTORS, counts=[8, 4, 2, 1])


def with_parts(model, **changes):
    return wv.Embeddings._from_arrays(replace(model._arrays, **changes))


@pytest.fixture
def composing(model):
    """Only "at>" and "<ca" are trained."""
    buckets = dict(Subwords(3, 3, 10**6, None, VECTORS).ngrams("cat"))
    used = np.array([buckets["at>"], buckets["<ca"]], np.uint32)
    return with_parts(model, subwords=Subwords(3, 3, 10**6, used, np.float32([[6, 0], [0, 12]])))


def test_lookups(model):
    assert (len(model), model.dim, model.words, list(model)) == (4, 2, WORDS, WORDS)
    assert (model.index("naïve"), model.counts.tolist()) == (3, [8, 4, 2, 1])
    assert "cat" in model and not any(key in model for key in ("Cat", 0, None, ["cat"], "\ud800"))
    assert model[["sat", "the", "sat"]].tolist() == VECTORS[[2, 0, 2]].tolist()
    assert model[[]].shape == (0, 2)
    assert (model.get("dog"), model.get("dog", 7), model.get("cat").tolist()) == (None, 7, [0, 2])
    assert (model.options, model.report, model.context_vectors) == ({}, None, None)
    assert repr(model) == "<Embeddings: 4 words, dim 2>"
    with pytest.raises(KeyError, match="'naive' is not in the vocabulary; did you mean 'naïve'"):
        model[["cat", "naive"]]


def test_integers_are_keys_and_never_rows():
    model = wv.Embeddings(np.array([7, 2**40, -1]), [[1, 0], [1, 1], [0, 1]])
    assert 0 not in model and "7" not in model and 2**70 not in model
    assert model[np.int32(7)].tolist() == [1, 0] and model[[-1, 7]].shape == (2, 2)
    assert model.most_similar([7, -1]).words == [2**40]
    assert model.most_similar([0.0, 1]).words == [-1, 2**40, 7]
    assert {type(key) for key in [*model, *model.most_similar(7).words]} == {int}
    with pytest.raises(KeyError, match="0 is not in the vocabulary"):
        model[0]


def test_nothing_that_a_model_hands_out_can_change_it(model):
    for fresh in (model["cat"], model[["cat"]], model.get("cat"), model.matrix_for(["cat"])[0]):
        fresh[:] = 9
    model.options["dim"] = 9
    assert np.array_equal(model.vectors, VECTORS) and model.options == {}
    assert not np.shares_memory(model.vectors, VECTORS)
    for array in (model.vectors, model.counts):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 9
    with pytest.raises(ValueError, match="WRITEABLE"):
        model.vectors.flags.writeable = True
    with pytest.raises(TypeError, match="cannot be changed"):
        random.shuffle(model.words)
    assert type(copy.copy(model.words)) is list


def test_a_shared_matrix_may_change_between_searches():
    vectors = VECTORS.copy()
    model = wv.Embeddings(WORDS, vectors, copy=False)
    assert np.shares_memory(model.vectors, vectors)
    for each in (model, copy.copy(model)):
        vectors[:] = VECTORS
        assert each.most_similar("the", k=1).words == ["sat"]
        vectors[1] = [0.01, 0]
        assert each.most_similar("the", k=1) == [("cat", pytest.approx(1))]


def test_a_mapping_gives_each_word_its_row():
    assert wv.Embeddings({"b": 1, "a": 0}, np.eye(2)).words == ["a", "b"]


@pytest.mark.parametrize(
    ("words", "vectors", "error", "message"),
    [
        (["a", "a"], np.eye(2), ValueError, "'a' is the key of rows 0 and 1"),
        (["a", 1], np.eye(2), TypeError, "not int and str"),
        ([0.5, 1.5], np.eye(2), TypeError, "not float"),
        ([1, 2**63], np.eye(2), ValueError, "64 bits"),
        ("ab", np.eye(2), TypeError, "not a str"),
        ({"a", "b"}, np.eye(2), TypeError, "not a set"),
        ({"a": 0, "b": 2}, np.eye(3), ValueError, "no word has the id 1"),
        ({"a": 0, "b": 0}, np.eye(2), ValueError, "share the id 0"),
        (["a", "b"], np.eye(3), ValueError, "each of the 2 words"),
        (["a", "b"], np.ones(2), ValueError, "matrix"),
        ([], np.ones((0, 2)), ValueError, "non-empty"),
        (["a", "b"], [[1], [np.nan]], ValueError, "'b' .row 1. is not finite"),
        (["a", "b"], [[1e60], [1]], ValueError, "'a' .row 0. is not finite"),
        (["a", "b"], [["1"], ["2"]], TypeError, "real numbers"),
    ],
)
def test_bad_vectors_name_the_cause(words, vectors, error, message):
    with pytest.raises(error, match=message):
        wv.Embeddings(words, vectors)


def test_a_pickle_holds_the_whole_model(composing):
    again = pickle.loads(pickle.dumps(composing))
    assert again.words == WORDS and again.counts.tolist() == [8, 4, 2, 1]
    assert again.most_similar("rat") == composing.most_similar("rat")
    assert not again.vectors.flags.writeable


def test_ngrams_compose_unknown_words(composing, model):
    assert composing.subwords("apple") == ["<ap", "app", "ppl", "ple", "le>"]
    assert model.subwords("apple") == []
    assert composing["rat"].tolist() == composing.get("rat").tolist() == [2, 0]
    assert composing[["cat", "carat"]].tolist() == np.float32([[0, 2], [1.2, 2.4]]).tolist()
    assert composing.most_similar("rat", k=1) == [("the", 1)]
    assert "rat" not in composing and composing.get("dog") is composing.get("\ud800") is None
    with pytest.raises(KeyError, match="no trained n-gram"):
        composing["dog"]
    with pytest.raises(KeyError, match="rat"):
        composing.index("rat")


def test_a_tree_path_multiplies_its_turns():
    turns = np.array([0.5449, 1 - 0.5622, 0.5646])  # the path goes left, right, left
    children = np.array([[1, ~0], [~1, 2], [~3, ~2]])
    tree = Tree(children, np.log(turns / (1 - turns)).astype("f")[:, None])
    model = wv.Embeddings._from_arrays(
        ModelArrays(Vocabulary.from_keys(WORDS), np.ones((4, 1), "f"), (Word2VecState(tree=tree),))
    )
    found = model.predict("cat", k=9)
    assert found.words == ["the", "cat", "naïve", "sat"]
    assert dict(found)["naïve"] == pytest.approx(0.1730, abs=1e-4)
    assert sum(found.scores) == pytest.approx(1)
    looping = Tree(np.array([[1, ~0], [1, 2], [~3, ~2]]), tree.vectors)
    with pytest.raises(ValueError, match="tree is corrupt"):
        with_parts(model, states=(Word2VecState(tree=looping),)).predict("cat")


@pytest.mark.parametrize(("loss", "exponent"), [("softmax", 0), ("negative", 0.5)])
def test_output_rows_predict_by_softmax(model, loss, exponent):
    outputs = VECTORS[::-1] / 3
    model = with_parts(
        model, states=(Word2VecState(outputs),), options={"loss": loss, "ns_exponent": 0.5}
    )
    weights = np.exp(outputs @ [0.5, 1]) * model.counts**exponent
    expected = dict(zip(WORDS, weights / weights.sum(), strict=True))
    assert dict(model.predict(["the", "cat"], 4)) == pytest.approx(expected)


def test_predict_says_what_it_lacks(model):
    with pytest.raises(ValueError, match="output vectors"):
        model.predict("cat")
    with pytest.raises(ValueError, match="glove model does not predict"):
        with_parts(model, states=(Word2VecState(VECTORS),), options={"method": "glove"}).predict(
            "cat"
        )
    with pytest.raises(ValueError, match="no words"):
        model.predict([])


def test_encode_follows_the_stored_tokeniser_and_the_policy(composing):
    model = with_parts(composing, options={"tokenize": "words", "lowercase": True})
    sentences = ["The cat, sat!", "", ["the", "rat"]]
    for unknown, last in [("skip", [0]), (4, [0, 4]), (0, [0, 0])]:
        encoded = model.encode(iter(sentences), unknown=unknown)
        assert [ids.tolist() for ids in encoded] == [[0, 1, 2], [], last]
        assert {ids.dtype.name for ids in encoded} == {"int64"}
    with pytest.raises(KeyError, match="'rat' in sentence 2"):
        model.encode(sentences)
    with pytest.raises(TypeError, match="not one string"):
        model.encode("the cat")
    with pytest.raises(ValueError, match="'skip'"):
        model.encode(sentences, unknown="ignore")


def test_mean_vectors(composing):
    means = composing.mean_vectors(["the cat dog", "dog", "", ["rat"]])
    assert means.tolist() == [[0.5, 1], [0, 0], [0, 0], [2, 0]]
    assert composing.mean_vectors(["the cat"], normalize=True).tolist() == [[0.5, 0.5]]
    assert composing.mean_vectors([]).shape == (0, 2)
    with pytest.raises(KeyError, match="dog"):
        composing.mean_vectors(["the dog"], unknown="error")


def test_a_table_for_another_vocabulary(composing):
    for vocabulary in (["<pad>", "cat", "rat"], {"rat": 2, "cat": 1}):
        matrix, found = composing.matrix_for(vocabulary)
        assert matrix.tolist() == [[0, 0], [0, 2], [2, 0]] and found.tolist() == [False, True, True]


def test_slim_keeps_only_what_serving_needs(composing):
    full = with_parts(composing, states=(Word2VecState(VECTORS, own_vectors=VECTORS),))
    slim = full.slim(["sat", "the"])
    assert (slim.words, slim.counts.tolist()) == (["the", "sat"], [8, 2])
    assert slim["sat"].tolist() == [3, 3] and slim["rat"].tolist() == [2, 0]
    assert slim.context_vectors is slim._arrays.word2vec.own_vectors is None
    assert full.slim(2, subwords=False).words == WORDS[:2]
    assert full.slim(subwords=False).get("rat") is None


def test_sorted_keys_are_not_taken_for_ranks():
    model = wv.Embeddings(list("abcdefghijklmnopqrstuvwxyz"), np.eye(26))
    with pytest.raises(ValueError, match="keys are sorted, not in order of frequency"):
        model.mean_vectors(["a b"], weighting="sif")
