"""Training, files and gensim's objects agree on the mean of a word's n-grams."""

from dataclasses import replace

import numpy as np
import pytest
import wordvec_rs as wv
from numpy.testing import assert_allclose, assert_array_equal

TEXT = [["the", "</s>", "cat", "<s>"], ["</s>s", "the", "cat", "</s>"]] * 20
SMALL = {"method": "fasttext", "dim": 4, "buckets": 50, "epochs": 1, "workers": 1}


def untrained(model):
    return wv.train([model.words[:9]] * 5, init=model, epochs=0)[model.words]


@pytest.mark.parametrize(
    ("name", "encoding"), [("lee_fasttext.bin", "utf-8"), ("cp852_fasttext.bin", "cp852")]
)
def test_no_epochs_move_no_word_of_a_fasttext_file(shared_data, name, encoding):
    model = wv.load(shared_data / "formats" / name, encoding=encoding)
    assert_allclose(untrained(model), model.vectors, atol=1e-5)


def test_the_end_of_sentence_has_no_ngrams(tmp_path):
    model = wv.train(TEXT, **SMALL)
    assert model.subwords("</s>") == []
    assert_array_equal(model["</s>"], model._arrays.word2vec.own_vectors[model.index("</s>")])
    assert_array_equal(untrained(model), model.vectors)
    model.export(tmp_path / "model.bin", "fasttext")
    assert_allclose(wv.load(tmp_path / "model.bin").vectors, model.vectors, atol=1e-7)


def test_a_model_that_gave_it_ngrams_keeps_its_vector():
    arrays = wv.train(TEXT, **SMALL)._arrays
    own = np.array(arrays.word2vec.own_vectors)
    own[arrays.vocabulary.index("</s>")] += 1
    moved = replace(arrays, states=(replace(arrays.word2vec, own_vectors=own),))
    assert_array_equal(untrained(wv.Embeddings._from_arrays(moved)), arrays.vectors)


def test_gensim_composes_the_same_vectors_in_both_directions():
    models = pytest.importorskip("gensim.models")
    theirs = models.FastText(TEXT, vector_size=4, bucket=50, workers=1)
    model = wv.Embeddings.from_gensim(theirs)
    assert_allclose(untrained(model), theirs.wv.vectors, atol=1e-6)
    keyed = model.to_gensim()
    keyed.adjust_vectors()
    assert_allclose(keyed.vectors, theirs.wv.vectors, atol=1e-6)
