"""Every way to give texts and labels, and what predicting and evaluating return."""

import csv
import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import wordvec_rs as wv
from labeled_texts import labeled, lines
from numpy.testing import assert_allclose, assert_array_equal

TEXTS, LABELS = labeled(120, most_labels=2)
OPTIONS = {"workers": 1, "epochs": 3, "buckets": 5000}
FIELDS = {"field": "text", "label": "tags"}


@pytest.fixture(scope="module")
def classifier():
    return wv.train_classifier(TEXTS, LABELS, **OPTIONS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(content, name="data"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def as_csv():
    with Path("data.csv").open("w", newline="", encoding="utf-8-sig") as file:
        rows = zip(map("; ".join, LABELS), TEXTS, strict=True)
        csv.writer(file).writerows([("tags", "text"), *rows])
    return "data.csv"


TEXT, PAIRS = lines(TEXTS, LABELS), list(zip(TEXTS, LABELS, strict=True))
RECORDS = [{"text": text, "tags": own} for text, own in PAIRS]
SOURCES = {
    "lines": lambda: ([written(TEXT)], {}),
    "windows": lambda: ([written("\ufeff" + TEXT.replace("\n", "\r\n\r\n"))], {}),
    "gzip": lambda: ([written(gzip.compress(TEXT.encode()))], {}),
    "utf-16": lambda: ([written(TEXT.encode("utf-16"))], {"encoding": "utf-16"}),
    "labels last": lambda: (
        [[f"{t}\t#{' #'.join(own)}" for t, own in PAIRS]],
        {"label_prefix": "#"},
    ),
    "csv": lambda: ([as_csv()], FIELDS | {"label_separator": ";"}),
    "jsonl": lambda: ([written("\n".join(map(json.dumps, RECORDS)), "data.jsonl")], FIELDS),
    "dicts": lambda: ([iter(RECORDS)], FIELDS),
    "frame": lambda: ([pd.DataFrame(RECORDS)], FIELDS),
    "series": lambda: ([pd.Series(TEXTS, index=range(9, 129)), pd.Series(LABELS)], {}),
    "pair": lambda: ([(TEXTS, LABELS)], {}),
    "generators": lambda: ([(text.upper() for text in TEXTS), iter(LABELS)], {}),
    "tokens": lambda: ([[text.split() for text in TEXTS], LABELS], {}),
    "corpus": lambda: ([wv.Corpus(TEXTS), LABELS], {}),
    "file and labels": lambda: ([written("\n".join(TEXTS)), LABELS], {}),
}


@pytest.mark.parametrize("name", SOURCES)
def test_every_source_gives_the_same_classifier_and_scores(classifier, name):
    arguments, reading = SOURCES[name]()
    same = wv.train_classifier(*arguments, **reading, **OPTIONS)
    assert same.labels == classifier.labels
    assert_array_equal(same.probabilities(TEXTS), classifier.probabilities(TEXTS))
    arguments, reading = SOURCES[name]()
    assert classifier.evaluate(*arguments, **reading) == classifier.evaluate(TEXTS, LABELS)


@pytest.mark.parametrize("labels", [[7, 2], [True, False], [1.5, 2.5], ["two words", "é"]])
def test_labels_keep_their_type(labels):
    wv.train_classifier(["a b", "c d"] * 5, np.array(labels * 5)).save("saved")
    found = [own[0].label for own in wv.Classifier.load("saved").predict(["a b", "c d"])]
    assert (found, type(found[0])) == (labels, type(labels[0]))


def test_tokens_may_be_integers_or_come_from_a_function():
    classifier = wv.train_classifier([[1, 2], [3, 4]] * 5, ["x", "y"] * 5)
    assert [own[0].label for own in classifier.predict([[4], np.array([1])])] == ["y", "x"]
    classifier = wv.train_classifier(["aab", "ccd"] * 5, ["x", "y"] * 5, tokenize=list)
    classifier.save("saved")
    assert wv.Classifier.load("saved", tokenize=list).predict(["dc"]) == classifier.predict(["dc"])
    with pytest.raises(ValueError, match="split by a function"):
        wv.Classifier.load("saved").predict(["dc"])


def test_stop_words_are_left_out_of_new_texts_too():
    classifier = wv.train_classifier(TEXTS, LABELS, stop_words=iter(["The"]), **OPTIONS)
    assert_array_equal(*classifier.vectors(["bread the salt", "bread salt"]))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["__label__a x\n\ny z\n"], {}, "data, line 3 has no label: 'y z'"),
        (["__label__a x\n__label__a y\n"], {}, "at least two labels.*every text has the label 'a'"),
        (["__label__a\n__label__b \n"], {}, "line 1: the text is empty, and so is every other"),
        (["\n"], {}, "no labelled texts"),
        ([b"__label__a x\n__label__b caf\xe9\n"], {}, "line 2.*encoding="),
        (["text,tags\nx,a\ny,\n"], FIELDS, "line 3 has no label"),
        (['{"text": "x", "tags": "a"}\n'], {}, "JSON Lines.*field="),
        ([["x", "y"], ["a"]], {}, "2 texts but 1 labels"),
        ([["x", "y"], ["a", "b", "c"]], {}, "2 texts but 3 labels"),
        ([["x", "y"], ["a", np.nan]], {}, "text 1 has no label"),
        ([["x", "y"], ["a", 1]], {}, "all strings or all numbers"),
        ([["x", "y"], np.eye(2)], {}, "indicator matrix"),
        ([RECORDS], {"field": "text"}, "both field=.*and label="),
    ],
)
def test_bad_data_is_named(arguments, options, message):
    source = (
        written(arguments[0]) if len(arguments[0]) and not isinstance(arguments[0], list) else None
    )
    with pytest.raises((ValueError, TypeError), match=message):
        wv.train_classifier(source or arguments[0], *arguments[1:], **options)


def test_unlabelled_lines_can_be_skipped_and_empty_texts_are_reported(classifier):
    with pytest.warns(UserWarning, match="text 2: the text is empty .1 of 2"):
        skipped = wv.train_classifier(["__label__a x", "y", "__label__b"], unlabeled="skip")
    assert skipped.report.details["examples"] == 2
    with pytest.warns(UserWarning, match=r"text 1 is empty \(3 in all\)"):
        chances = classifier.probabilities(["bread", "", None, np.nan])
    assert np.isfinite(chances).all() and (chances[1] == chances[3]).all()


def test_a_spreadsheets_empty_rows_are_skipped():
    path = written("text,tags\nbread,food\n,\ngoal,sport\n,\n", "data.csv")
    assert wv.train_classifier(path, **FIELDS, **OPTIONS).report.details["examples"] == 2


def test_predictions_are_the_highest_probabilities(classifier):
    chances, labels = classifier.probabilities(TEXTS), np.array(classifier.labels)
    for k, threshold in (1, 0), (2, 0), (None, 0), (9, 0.2), (1, 0.9):
        for own, row in zip(classifier.predict(TEXTS, k, threshold), chances, strict=True):
            order = [at for at in np.argsort(-row)[:k] if row[at] >= threshold]
            assert own == list(zip(labels[order], row[order], strict=True))
    assert list(classifier.predict(TEXTS, 2).to_pandas()) == ["text", "label", "probability"]
    assert classifier.predict([]) == [] and classifier.probabilities([]).shape == (0, 4)
    with pytest.raises(TypeError, match=r"pass \[text\]"):
        classifier.predict("bread")


def test_new_texts_come_in_every_form(classifier):
    forms = [
        (Path(written(TEXT)), {}),
        ([text.split() for text in TEXTS], {"workers": 2}),
        (as_csv(), {"field": "text"}),
        (np.array(TEXTS), {}),
        ([text.replace(" ", "\n") for text in TEXTS], {}),
    ]
    for texts, options in forms:
        assert_array_equal(classifier.vectors(texts, **options), classifier.vectors(TEXTS))


def test_scores_agree_with_scikit_learn(classifier):
    from sklearn.metrics import precision_recall_fscore_support as reference

    truths = [*LABELS[:60], *LABELS[60:][::-1]]
    true = [[label in own for label in classifier.labels] for own in truths]
    made = classifier.probabilities(TEXTS) >= 0.3
    result = classifier.evaluate(TEXTS, truths, k=None, threshold=0.3)
    assert_allclose([each[1:5] for each in result.labels], np.transpose(reference(true, made)))
    totals = result.precision, result.recall, result.f1
    assert_allclose(totals, reference(true, made, average="micro")[:3])
    assert result.macro_f1 == pytest.approx(reference(true, made, average="macro")[2])
    assert result.accuracy == classifier.evaluate(TEXTS, truths).precision
    assert result["food"] == result.labels[classifier.labels.index("food")]


def test_an_unseen_label_counts_as_missed(classifier):
    test = ["__label__food bread soup", "__label__law court"]
    with pytest.warns(UserWarning, match="unseen in training .1. count as missed: 'law'"):
        result = classifier.evaluate(test)
    assert (result.recall, result.unseen, result["law"].recall) == (0.5, ["law"], 0)
    assert classifier.evaluate(test, unseen="skip").recall == 1
    with pytest.raises(ValueError, match="text 1: the label 'law' was unseen"):
        classifier.evaluate(test, unseen="error")
    with pytest.raises(ValueError, match="none of these texts' labels"):
        classifier.evaluate(test[1:])


@pytest.mark.parametrize("options", [{}, {"word_ngrams": 2}, {"weighting": "tfidf"}])
def test_a_string_gives_the_vector_of_its_tokens(options):
    known = ["a", "naïve", "\uff21", "x__label__y", "w" * 15, "w" * 16, "w" * 70]
    classifier = wv.train_classifier(
        [known[:4], known[4:]] * 2, [0, 1] * 2, preset="fasttext", dim=20, **options
    )
    random, texts, tokens = np.random.default_rng(0), [], []
    for length in (1, 9, 40, 900):
        words = random.choice([*known, "new", "\ufeffa", "__label__0", "\ufeff__label__1"], length)
        gaps = random.choice([" ", " ", "\t\r\n "], length)
        texts.append("a " + "".join(map(str.__add__, words, gaps)).rstrip())
        bare = (str(word).removeprefix("\ufeff") for word in words)
        tokens.append(["a", *(word for word in bare if not word.startswith("__label__"))])
    texts.append("a " * 700)
    tokens.append(["a"] * 700)
    assert np.array_equal(classifier.vectors(texts), classifier.vectors(tokens))
