"""The public parts that compat stands on: a model's weights, and more epochs for documents."""

from dataclasses import replace

import numpy as np
import pytest
import wordvec_rs as wv
from numpy.testing import assert_allclose, assert_array_equal
from topics import topic_lines
from wordvec_rs.weights import Weights, composed

LINES = topic_lines(60)
SMALL = {"dim": 4, "epochs": 2, "sample": 0, "workers": 1}


def test_weights_are_changed_apart_from_their_model(tmp_path):
    model = wv.train(LINES, subwords=(3, 4), buckets=50, loss=("hierarchical", "negative"), **SMALL)
    model.save(tmp_path / "model")
    for weights in Weights.of(model), Weights.load(tmp_path / "model"):
        again = composed(weights.words, weights.own_vectors, weights.subwords)
        assert_allclose(again, model.input_vectors, atol=1e-6)
        own = weights.writable()
        copy = own.to_embeddings()
        assert len(own.matrices()) == 5
        for matrix in own.matrices():
            matrix[:] = 0
        for kept in Weights.of(copy), Weights.of(model):
            assert all(matrix.any() for matrix in kept.matrices())
        assert copy.predict(["w00"]) == model.predict(["w00"])
    with pytest.raises(ValueError, match="context_vectors has the shape"):
        replace(weights, context_vectors=weights.context_vectors[1:]).to_embeddings()


def with_pending_words():
    model = wv.train(["w00 rare w01", *LINES], init=wv.train(LINES, combine="input", **SMALL))
    assert "rare" in model.pending
    return model


@pytest.mark.parametrize(
    "make",
    [
        lambda: wv.train(
            LINES, phrases=wv.Phrases(LINES, threshold=0.01), combine="input", **SMALL
        ),
        lambda: wv.train(LINES, features={"w00": ["a"], "w01": ["a", "b"]}, **SMALL),
        lambda: wv.train(LINES, method="glove", dim=4, epochs=1),
        lambda: wv.train(LINES, method="svd", dim=4),
        with_pending_words,
    ],
)
def test_weights_make_the_same_model_again(make, tmp_path):
    (model := make()).save(tmp_path / "old")
    Weights.of(model).writable().to_embeddings().save(tmp_path / "new")
    assert (tmp_path / "new").read_bytes() == (tmp_path / "old").read_bytes()


def test_parts_that_no_longer_fit_the_words_are_refused():
    whole = Weights.of(wv.train(LINES, method="glove", dim=4, epochs=1))
    with pytest.raises(ValueError, match="biases"):
        Weights(["a"], whole.vectors[:1], other_states=whole.other_states).to_embeddings()


@pytest.mark.parametrize("method", ["dbow", "dm"])
def test_documents_go_on_from_a_model(method):
    old = wv.train_documents(LINES, method=method, keys=[f"d{n}" for n in range(60)], **SMALL)
    new = wv.train_documents(LINES[:3], init=old, keys=["d0", ["d1", "d9"], []], workers=1)
    moved = (new.documents.vectors != old.documents.vectors).any(axis=1)
    assert np.flatnonzero(moved).tolist() == [0, 1, 9]
    assert new.words.words == old.words.words and new.infer(LINES[:1]).any()
    assert_array_equal(new.documents.words, old.documents.words)
    assert wv.train_documents(["unheard of"], init=old, keys=["d0"]) is old
    with pytest.raises(KeyError, match="d60"):
        wv.train_documents(LINES[:1], init=old, keys=["d60"])
    with pytest.raises(ValueError, match="1 keys for 2 documents"):
        wv.train_documents(LINES[:2], init=old, keys=["d0"])
    with pytest.raises(ValueError, match="dim does not apply with init="):
        wv.train_documents(LINES, init=old, dim=8)
