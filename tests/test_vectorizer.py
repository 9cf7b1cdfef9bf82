"""The transformer works wherever scikit-learn's own vectorizers do."""

import pickle

import numpy as np
import pandas as pd
import pytest
import wordvec_rs as wv
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from topics import PLAIN, topic_ids, topic_lines, topic_of

LINES = topic_lines(300)
LABELS = [topic_of(line.split()[0]) for line in LINES]
OPTIONS = PLAIN | {"workers": 1}


def test_grid_search_tunes_any_option_of_train():
    pipeline = make_pipeline(wv.EmbeddingVectorizer(**OPTIONS), LogisticRegression())
    search = GridSearchCV(pipeline, {"embeddingvectorizer__epochs": [0, 8]}, cv=2)
    search.fit(LINES, LABELS)
    assert search.best_estimator_[0].model_.options["epochs"] == 8
    assert search.best_score_ > 0.95 > search.cv_results_["mean_test_score"][0]
    assert pickle.loads(pickle.dumps(search)).predict(LINES[:9]).tolist() == LABELS[:9]


@pytest.mark.parametrize("normalize", [False, True])
def test_a_row_is_the_mean_of_the_known_tokens(normalize):
    baskets = topic_ids(50).tolist()
    vectorizer = wv.EmbeddingVectorizer(normalize=normalize, **OPTIONS)
    assert vectorizer.fit_transform(iter(baskets)).shape == (50, 8)
    vectors = vectorizer.model_[baskets[0]]
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True) if normalize else vectors
    with pytest.warns(UserWarning, match="2 of 3 sentences have no known word"):
        rows = vectorizer.transform([[*baskets[0], 999], [999], []])
    np.testing.assert_allclose(rows, [vectors.mean(axis=0), [0] * 8, [0] * 8], atol=1e-6)


@pytest.mark.parametrize("tokenize", ["words", lambda text: text.split(",")])
def test_new_texts_are_split_as_the_training_texts_were(tokenize):
    texts = [line.replace(" ", ",").replace("w", "W") for line in LINES]
    texts = [text.replace(",", ", ") for text in texts] if tokenize == "words" else texts
    vectorizer = wv.EmbeddingVectorizer(tokenize=tokenize, lowercase=True, **OPTIONS).fit(texts)
    expected = vectorizer.model_[LINES[0].split()].mean(axis=0)
    np.testing.assert_allclose(vectorizer.transform(texts[:1])[0], expected, atol=1e-6)


@pytest.mark.parametrize("columns", ["text", ["text"]])
def test_a_column_of_a_frame_keeps_its_index(columns):
    frame = pd.DataFrame({"text": LINES, "size": 1}, index=np.arange(300) * 2)
    parts = (wv.EmbeddingVectorizer(**OPTIONS), columns), ("passthrough", ["size"])
    features = make_column_transformer(*parts).set_output(transform="pandas").fit_transform(frame)
    assert features.shape == (300, 9)
    assert features.index.equals(frame.index)


def test_the_global_choice_of_output_is_followed():
    texts = pd.Series(LINES, index=np.arange(300) * 2)
    with config_context(transform_output="pandas"):
        rows = wv.EmbeddingVectorizer(**OPTIONS).fit_transform(texts)
    assert rows.index.equals(texts.index) and rows.columns[-1] == "embeddingvectorizer7"


def test_a_given_model_is_not_trained(tmp_path):
    model = wv.train(LINES, **OPTIONS)
    model.save(tmp_path / "model")
    for given in (model, tmp_path / "model"):
        rows = clone(wv.EmbeddingVectorizer(given)).fit_transform(LINES[:3])
        assert np.array_equal(rows, model.mean_vectors(LINES[:3]))
    with pytest.raises(ValueError, match="dim applies only to training"):
        wv.EmbeddingVectorizer(model, dim=3).fit(LINES)


def test_misuse_is_named():
    with pytest.raises(ValueError, match="invalid parameter 'vector_size'"):
        wv.EmbeddingVectorizer(vector_size=3)
    with pytest.raises(NotFittedError):
        wv.EmbeddingVectorizer().transform(LINES)
    with pytest.raises(TypeError, match="not one string"):
        wv.EmbeddingVectorizer().fit("corpus.txt")
    assert repr(clone(wv.EmbeddingVectorizer(dim=3))) == "EmbeddingVectorizer(dim=3)"
