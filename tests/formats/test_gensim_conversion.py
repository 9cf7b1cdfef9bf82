"""A model from gensim or fastText goes on training as it began."""

import shutil
import subprocess

import numpy as np
import pytest
import wordvec_rs as wv
from numpy.testing import assert_allclose, assert_array_equal
from topics import purity, topic_of
from wordvec_rs._model.huffman import gensim_tree

gensim = pytest.importorskip("gensim")
SMALL = {"vector_size": 8, "workers": 1, "min_count": 2, "sample": 0}


def uneven_topics():
    """Words of many frequencies, some of them equal, so that a tree has ties to break."""
    random = np.random.default_rng(0)
    return [
        [f"w{digit}{topic}" for digit in random.geometric(0.35, 12).clip(max=10) - 1]
        for topic in random.integers(6, size=600)
    ]


TEXT = uneven_topics()


def share_of_own_topic(model):
    """The probability that the output layer gives to a word's own topic; 1/6 by chance."""
    return np.mean(
        [
            sum(p for near, p in model.predict(word, 60) if topic_of(near) == topic_of(word))
            for word in model.words[:12]
        ]
    )


def test_every_setting_is_carried_and_inherited():
    settings = {"window": 2, "negative": 3, "ns_exponent": 0.5, "shrink_windows": False, "seed": 7}
    theirs = gensim.models.Word2Vec(
        TEXT, sg=1, alpha=0.04, min_alpha=0.001, epochs=2, max_final_vocab=50, **settings, **SMALL
    )
    model = wv.Embeddings.from_gensim(theirs)
    kept = settings | {"method": "skipgram", "loss": "negative", "dim": 8, "min_count": 2}
    kept |= {"sample": 0, "epochs": 2, "min_learning_rate": 0.001}
    assert model.options == kept | {"learning_rate": 0.04, "max_vocab": 50}
    assert (model.report.sentences, model.report.tokens) == (600, 7200)
    assert kept.items() <= wv.train(TEXT, init=model, workers=1).options.items()
    assert wv.Embeddings.from_gensim(theirs.wv).options == {}


def test_the_tree_gives_gensims_probabilities():
    theirs = gensim.models.Word2Vec(TEXT, hs=1, negative=0, **SMALL)
    model = wv.Embeddings.from_gensim(theirs)
    assert (model.options["method"], model.options["loss"]) == ("cbow", "hierarchical")
    assert_array_equal(model._arrays.word2vec.tree.children, gensim_tree(model.counts))
    for word, probability in model.predict("w01", len(model)):
        point, code = (theirs.wv.get_vecattr(word, name) for name in ("point", "code"))
        scores = theirs.syn1[point] @ theirs.wv["w01"] * (1 - 2.0 * code)
        assert probability == pytest.approx(np.prod(1 / (1 + np.exp(-scores))), rel=1e-4)
    assert purity(wv.train(TEXT, init=model, workers=1), model.words[:12]) > 0.9


@pytest.mark.parametrize("negative", [0, 4])
def test_hierarchical_softmax_passes_through_the_fasttext_format(negative, tmp_path):
    first, second = str(tmp_path / "first.bin"), str(tmp_path / "second.bin")
    theirs = gensim.models.FastText(TEXT, hs=1, negative=negative, max_n=0, window=3, **SMALL)
    gensim.models.fasttext.save_facebook_model(theirs, first)
    model = wv.load(first)
    loss = ["hierarchical", "negative"] if negative else "hierarchical"
    assert [model.options[name] for name in ("method", "loss", "window")] == ["cbow", loss, 3]
    assert share_of_own_topic(model) > 0.7
    model.export(second, "fasttext")
    again = gensim.models.fasttext.load_facebook_model(second)
    assert (again.hs, again.negative, again.sg, again.window) == (1, negative, 0, 3)
    outputs = "syn1neg" if negative else "syn1"
    assert_array_equal(getattr(again, outputs), getattr(theirs, outputs))


def test_fasttexts_own_tree_is_read_and_written_back(tmp_path):
    if not (program := shutil.which("fasttext")):
        pytest.skip("needs the fasttext program")
    (tmp_path / "text").write_text(" ".join(word for line in TEXT for word in line))
    options = "-loss hs -dim 8 -maxn 0 -bucket 0 -minCount 2 -t 1 -ws 2 -thread 1 -verbose 0"
    command = [program, "skipgram", "-input", "text", "-output", "theirs", *options.split()]
    subprocess.run(command, cwd=tmp_path, check=True)
    model = wv.load(tmp_path / "theirs.bin")
    assert model.options["loss"] == "hierarchical"
    assert share_of_own_topic(model) > 0.7
    model.export(tmp_path / "ours.bin", "fasttext")
    again = wv.load(tmp_path / "ours.bin")
    assert_allclose(again._arrays.word2vec.tree.vectors, model._arrays.word2vec.tree.vectors)
    assert again.options == model.options


def test_a_tree_that_no_reader_would_rebuild_is_left_out(tmp_path):
    model = wv.train(TEXT, loss="hierarchical", dim=4, epochs=1, workers=1)
    grown = wv.train([["new", "w01"]] * 9, init=model, workers=1)
    grown.export(tmp_path / "model.bin", "fasttext")
    loaded = wv.load(tmp_path / "model.bin")
    assert (loaded.options["loss"], loaded._arrays.word2vec.tree) == ("hierarchical", None)
