"""Numbers as labels: regression, soft labels and weights."""

import json
import pickle

import numpy as np
import pytest
import wordvec_rs as wv
from labeled_texts import labeled
from numpy.testing import assert_allclose, assert_array_equal
from wordvec_rs.cli import main


def rated(count, seed):
    random, worth = np.random.default_rng(seed), np.random.default_rng(0).normal(size=60)
    words = np.array([random.choice(60, 8, replace=False) for _ in range(count)])
    return [" ".join(f"w{word}" for word in own) for own in words], worth[words].sum(axis=1)


TRAIN, TEST = rated(1500, 1), rated(200, 2)
PLAIN = {"subwords": False, "word_ngrams": 1, "workers": 1}


@pytest.fixture(scope="module")
def regressor():
    return wv.train_regressor(*TRAIN, **PLAIN)


def test_it_finds_a_linear_rule(regressor):
    found, result = regressor.predict(TEST[0]), regressor.evaluate(*TEST)
    assert (found.dtype, found.shape) == (np.float32, (200,))
    assert result.r2 > 0.97 and result.spearman > 0.98
    assert result.rmse == pytest.approx(np.sqrt(np.mean((found - TEST[1]) ** 2)))


def test_the_unit_of_the_values_is_no_matter(regressor):
    other = wv.train_regressor(TRAIN[0], 5e4 + 1e3 * TRAIN[1], **PLAIN)
    assert_allclose((other.predict(TEST[0]) - 5e4) / 1e3, regressor.predict(TEST[0]), atol=1e-3)
    assert_allclose(wv.train_regressor(TRAIN[0], [7] * 1500).predict(TEST[0]), 7, atol=1e-4)


def test_it_is_stored_and_is_no_classifier(regressor, tmp_path):
    regressor.save(path := tmp_path / "model")
    for other in wv.Regressor.load(path), pickle.loads(pickle.dumps(regressor)):
        assert_array_equal(other.predict(TEST[0]), regressor.predict(TEST[0]))
    with pytest.raises(ValueError, match="regressor"):
        wv.Classifier.load(path)


@pytest.mark.parametrize("value", ["high", float("inf"), None])
def test_a_value_must_be_a_number(value):
    with pytest.raises(ValueError, match=r"\b[12]\b"):
        wv.train_regressor(["a b", "c d", "e f"], [1.0, value, 2.0])


def test_the_commands_train_predict_and_annotate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = (f"{text},{value}\r\n" for text, value in zip(*TRAIN, strict=True))
    (tmp_path / "rated.csv").write_text("\ufefftext,stars\r\n" + "".join(rows), "utf-8")
    (tmp_path / "new.jsonl").write_text("\n".join(json.dumps({"text": t}) for t in TEST[0]))
    train = "classifier train rated.csv --field text --label stars --regression -o model -q"
    for line in train, "annotate new.jsonl -o out --model stars=model -q":
        assert main(line.split()) == 0
    capsys.readouterr()
    assert main(["classifier", "predict", "model", "new.jsonl", "--field", "text", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    lines = (tmp_path / "out" / "new.jsonl").read_text().splitlines()
    assert_allclose([json.loads(line)["stars"] for line in lines], found, rtol=1e-6)
    assert np.corrcoef(found, TEST[1])[0, 1] > 0.95


def test_the_estimator_is_cross_validated():
    selection = pytest.importorskip("sklearn.model_selection")
    from wordvec_rs.sklearn import TextRegressor

    assert selection.cross_val_score(TextRegressor(subwords=False), *TRAIN, cv=2).min() > 0.85


@pytest.mark.parametrize("options", [{}, {"loss": "softmax"}, {"weighting": "mean"}], ids=str)
def test_soft_labels_are_learned_as_probabilities(options):
    def chances(values):
        return 1 / (1 + np.exp(-values / 2))

    labels = [{"good": chance, "bad": 1 - chance} for chance in chances(TRAIN[1])]
    classifier = wv.train_classifier(TRAIN[0], labels, **PLAIN | options)
    found = classifier.probabilities(TEST[0])[:, classifier.labels.index("good")]
    assert np.abs(found - chances(TEST[1])).mean() < 0.05


def test_a_soft_label_must_be_a_probability():
    with pytest.raises(ValueError, match="from 0 to 1"):
        wv.train_classifier(["a b", "c d"], [{"x": 3, "y": 1}, {"x": 0, "y": 1}])


@pytest.mark.parametrize("options", [{}, {"loss": "softmax"}, {"weighting": "mean"}], ids=str)
def test_the_heavier_of_two_labels_wins(options):
    texts, labels = labeled(200)
    for weights, winner in ([9, 1], "food"), ([0.1, 0.9], "sport"), ([1, 0], "food"):
        classifier = wv.train_classifier(
            [*texts, *["toss"] * 20],
            [*labels, *[["food"], ["sport"]] * 10],
            weights=[1] * 200 + weights * 10,
            **PLAIN | options,
        )
        assert classifier.predict(["toss"])[0][0].label == winner


def test_weights_give_the_weighted_mean():
    regressor = wv.train_regressor(["a", "a", "b"] * 200, [0, 4, 9] * 200, weights=[3, 1, 1] * 200)
    assert_allclose(regressor.predict(["a", "b"]), [1, 9], atol=0.6)


@pytest.mark.parametrize("weights", [[1], [1, -1], [1, float("nan")], [0, 0]])
def test_weights_are_checked(weights):
    with pytest.raises(ValueError, match="weight"):
        wv.train_classifier(["a b", "c d"], ["x", "y"], weights=weights)
