"""The default classifier's probabilities come true, and it doubts what it has not seen."""

import csv
import json
import lzma
import pickle

import numpy as np
import pytest
import wordvec_rs as wv
from labeled_texts import labeled
from numpy.testing import assert_array_equal

from benches.classifier.scores import calibration_error


def noisy(count, seed):
    """Each word leans a little to one label, so a short text leaves doubt."""
    random = np.random.default_rng(seed)
    leanings = np.random.default_rng(0).dirichlet(np.full(300, 4.0), 3)
    labels = random.integers(3, size=count)
    words = (random.choice(300, random.integers(2, 40), p=leanings[label]) for label in labels)
    return [" ".join(f"w{word}" for word in own) for own in words], labels


@pytest.fixture(scope="module")
def classifier():
    return wv.train_classifier(*noisy(6000, 1), subwords=False, word_ngrams=1, workers=1)


def error_of(classifier, texts, labels):
    chances = classifier.probabilities(texts)
    are_right = np.array(classifier.labels)[chances.argmax(axis=1)] == labels
    return calibration_error(chances.max(axis=1), are_right), are_right.mean()


@pytest.mark.parametrize("characters", [None, 20])
def test_probabilities_come_true_at_any_length(classifier, characters):
    texts, labels = noisy(6000, 2)
    error, accuracy = error_of(classifier, [text[:characters] for text in texts], labels)
    assert 0.45 < accuracy < 0.9
    assert error < 0.04


def test_the_surest_texts_are_not_tied():
    texts, labels = labeled(2000)
    classifier = wv.train_classifier(texts, [own == ["food"] for own in labels], workers=1)
    new = list({" ".join(sorted(text.split())) for text in labeled(500, seed=1)[0]})
    chances, scores = classifier.probabilities(new), classifier.scores(new)
    assert 0.99 < chances.max() < 1
    assert len(np.unique(chances[:, 0])) == len(np.unique(scores, axis=0)) > 0.99 * len(new)
    assert_array_equal(chances.argmax(axis=1), scores.argmax(axis=1))


@pytest.mark.parametrize("count", [12, 2000])
def test_a_text_with_no_known_feature_gets_even_odds(count):
    classifier = wv.train_classifier(*labeled(count), workers=1)
    assert classifier.probabilities(["ξψω ζηθ"]).max() < 1 / len(classifier.labels) + 0.02


def test_a_file_and_a_pickle_keep_the_probabilities(classifier, tmp_path):
    texts = noisy(50, 3)[0]
    classifier.save(tmp_path / "model")
    for other in wv.Classifier.load(tmp_path / "model"), pickle.loads(pickle.dumps(classifier)):
        assert_array_equal(other.probabilities(texts), classifier.probabilities(texts))


def test_the_texts_that_calibrate_are_trained_on_too():
    _, labels = labeled(1000)
    marked, names = [f"only{at}" for at in range(1000)], [own[0] for own in labels]
    classifier = wv.train_classifier(marked, names, subwords=False, workers=1)
    assert classifier.evaluate(marked, names).accuracy > 0.99


def test_a_large_table_is_stored_in_bytes():
    texts, labels = labeled(1000)
    classifier = wv.train_classifier(texts, labels, dim=512, workers=1)
    inputs = classifier._arrays.inputs
    assert inputs.nbytes < 1.1 * np.prod(inputs.shape)
    assert classifier.evaluate(*labeled(200, seed=1)).accuracy == 1


def test_a_bank_does_not_answer_trivia(shared_data):
    def read(name):
        with lzma.open(shared_data / "tasks" / name, "rt", encoding="utf-8", newline="") as file:
            return list(csv.reader(file))[1:] if ".csv" in name else list(map(json.loads, file))

    texts, labels = zip(*read("banking.train.csv.xz"), strict=True)
    classifier = wv.train_classifier(list(texts), list(labels), workers=1)
    trivia = [record["question"] for record in read("squad.test.jsonl.xz")[::10]]
    assert np.mean(classifier.probabilities(trivia).max(axis=1) > 0.5) < 0.15
    assert classifier.predict(["What is the capital of France?"])[0][0].probability < 0.5
    texts, labels = zip(*read("banking.test.csv.xz"), strict=True)
    error, accuracy = error_of(classifier, list(texts), np.array(labels))
    assert error < 0.03 and accuracy > 0.905
