"""More epochs for document vectors, and a corpus that was encoded beforehand."""

import numpy as np
import pytest
import wordvec_rs as wv
from topics import topic_lines

LINES = topic_lines(100)
OPTIONS = {"method": "dbow", "dim": 8, "epochs": 2, "sample": 0, "workers": 1}


def test_only_the_same_texts_go_without_keys():
    first = wv.train_documents(LINES, keys=[f"d{at}" for at in range(100)], **OPTIONS)
    with pytest.raises(ValueError, match="keys= must say which"):
        wv.train_documents(topic_lines(100, seed=1), init=first)
    more = wv.train_documents(LINES, init=first, workers=1)
    named = wv.train_documents(LINES, init=first, keys=first.documents.words, workers=1)
    assert np.array_equal(more.documents.vectors, named.documents.vectors)
    assert not np.array_equal(more.documents.vectors, first.documents.vectors)


def test_the_words_of_dbow_follow_their_output_rows():
    words = wv.train_documents(LINES, init=wv.train_documents(LINES, **OPTIONS)).words
    centred = words.context_vectors - words.context_vectors.mean(axis=0)
    directions = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    assert words.vectors == pytest.approx(directions, abs=1e-4)


def test_a_corpus_keeps_its_own_cut():
    corpus = wv.Corpus([*LINES, "w00 rare"], min_count=5)
    for cut in ({}, {"min_count": 5}):
        assert "rare" not in wv.train_documents(corpus, **OPTIONS, **cut).words


def test_padding_is_left_out_of_texts_in_memory():
    model = wv.Embeddings([0, 1, 2], np.eye(3))
    assert [ids.tolist() for ids in model.encode([[1, 2, 0, 0]], padding=0)] == [[1, 2]]
