"""Labels as people really save them give the right classes, or an error that says what was seen."""

import json
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv

OPTIONS = {"workers": 1, "epochs": 10, "buckets": 500}
FIELDS = {"field": "text", "label": "label"}
HEADER = "text,label\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, content):
    Path(name).write_text(content, "utf-8")
    return name


def records(labels):
    lines = (json.dumps({"text": f"w{at % 7}", "label": own}) for at, own in enumerate(labels))
    return written("data.jsonl", "\n".join(lines))


@pytest.mark.parametrize(
    ("rows", "counts"),
    [
        ("a,['food']\nb,['tool']\nc,\"['food', 'tool']\"", {"food": 2, "tool": 2}),
        ('a,"[""food""]"\nb,[\'tool\' \'food\']', {"food": 2, "tool": 1}),
        ('a,"[3, 4]"\nb,[4]', {4: 2, 3: 1}),
        ("a,[removed]\nb,kept", {"[removed]": 1, "kept": 1}),
        ("a,pos\nb,neg\ntext,label\nc,pos", {"pos": 2, "neg": 1}),
        ("a,caf\xe9\nb,cafe\u0301\nc,tea", {"caf\xe9": 2, "tea": 1}),
        ("a,10\nb,11\nc,10.0\nd,11.0", {"10": 2, "11": 2}),
        ('a,","\nb,.\nc,;', {",": 1, ".": 1, ";": 1}),
        ("a,NA\nb,DE\nc,FR", {"NA": 1, "DE": 1, "FR": 1}),
        ('a,"Paris, France"\nb,"Lyon, France"', {"Paris, France": 1, "Lyon, France": 1}),
        ("a,0.5\nb,1.5\nc,2.5\n" * 3, {"0.5": 3, "1.5": 3, "2.5": 3}),
    ],
)
def test_cells_give_the_right_classes(rows, counts):
    path = written("data.csv", HEADER + rows + "\n")
    classifier = wv.train_classifier(path, **FIELDS, **OPTIONS)
    assert dict(zip(classifier.labels, classifier.label_counts, strict=True)) == counts
    assert {
        each.label: each.support for each in classifier.evaluate(path, **FIELDS).labels
    } == counts


def test_a_space_may_follow_each_comma():
    path = written("data.csv", 'text, label\n"quick, friendly", "good"\n"slow", "bad"\n')
    assert wv.train_classifier(path, **FIELDS, **OPTIONS).labels == ["good", "bad"]


def test_a_test_set_may_spell_a_label_in_another_way():
    for trained, tested in ([1, 2], ["1.0", "2"]), (["caf\xe9", "b"], ["cafe\u0301", "b"]):
        classifier = wv.train_classifier(["x", "y"], trained, **OPTIONS)
        assert classifier.evaluate(["x", "y"], tested, unseen="error").accuracy == 1


@pytest.mark.parametrize("missing", ["NA", "\\N", "NULL", "nan"])
def test_a_missing_label_is_no_class(missing):
    path = written("data.csv", f"{HEADER}a,pos\nb,{missing}\nc,neg\n")
    with pytest.raises(ValueError, match=r"line 3 has no label.*check_labels=False"):
        wv.train_classifier(path, **FIELDS)
    assert wv.train_classifier(path, **FIELDS, **OPTIONS, unlabeled="skip").labels == ["pos", "neg"]
    kept = wv.train_classifier(path, **FIELDS, **OPTIONS, check_labels=False)
    assert kept.evaluate(path, **FIELDS)[missing].support == 1


def test_columns_may_be_positions():
    path = written("sms.tsv", "ham\tsee you at six\nspam\tclaim your prize\nham\trunning late\n")
    classifier = wv.train_classifier(path, field=1, label=0, validation=path, **OPTIONS)
    assert (classifier.labels, classifier.report.details["examples"]) == (["ham", "spam"], 3)
    assert classifier.evaluate(path, field=1, label=0).accuracy == 1
    swapped = written("swapped.tsv", "claim your prize\tspam\nrunning late\tham\n")
    assert [own[0].label for own in classifier.predict(swapped, field=0)] == ["spam", "ham"]


def test_json_may_hold_nan_and_a_misspelt_field_is_named():
    content = '{"text": "a", "label": "pos", "score": NaN}\n{"text": "b", "label": "neg"}\n'
    path = written("data.jsonl", content)
    assert wv.train_classifier(path, **FIELDS, **OPTIONS).labels == ["pos", "neg"]
    with pytest.raises(ValueError, match=r"no field 'labels'.*'label'"):
        wv.train_classifier(path, field="text", label="labels")


def test_emoticons_count():
    texts = [f"{word} {face}" for word in ("lunch", "work", "home") for face in (":)", ":(")]
    found = wv.train_classifier(texts * 2, ["pos", "neg"] * 6).predict(["dinner :)", "dinner :("])
    assert [own[0].label for own in found] == ["pos", "neg"]


SCORES = (np.arange(2004) % 501 / 100).tolist()
MISTAKES = [
    (SCORES, "look like scores: there are 501 different labels for 2,004 texts"),
    ([str(score).replace(".", ",") for score in SCORES], "look like scores"),
    (np.random.default_rng(0).normal(250, 60, 3000).astype(int).tolist(), "spread like scores"),
    ([0.13, 0.52, 0.97, 0.4], "look like scores"),
    ([[0.2, 0.8], [0.8, 0.2], [0.5, 0.5]], r"probabilities.*such as \[0.2, 0.8\]"),
    (["[0.2, 0.8]", "[0.8, 0.2]"], "probabilities"),
    ([[1, 0, 0], [0, 1, 1], [0, 0, 1]], "indicator matrix"),
    ([[True, False], [False, True]] * 200, "indicator matrix"),
    ([f"id{at}" for at in range(99)] + ["id0"], "hardly two texts share a label"),
    (["Billing.", "billing", "b"], "'Billing.' and 'billing' look alike"),
    (["a b", "a\xa0b", "c"], "look alike"),
    (["a", "b", "a;b"], "'a;b' looks like several.*label_separator=';'"),
    (["a|b", "a|c", "b|c", "a|b|c"], "looks like several"),
]


@pytest.mark.parametrize(("labels", "message"), MISTAKES)
def test_labels_that_are_no_classes_are_refused_unless_they_are_meant(labels, message):
    path = records(labels)
    with pytest.raises(ValueError, match=f"{message}.*check_labels=False"):
        wv.train_classifier(path, **FIELDS)
    assert wv.train_classifier(path, **FIELDS, epochs=0, check_labels=False).labels


@pytest.mark.parametrize("skew", [0, 1])
@pytest.mark.parametrize("by_frequency", [False, True])
def test_many_numbered_classes_are_no_scores(skew, by_frequency):
    random, shares = np.random.default_rng(0), 1 / np.arange(1, 301) ** skew
    classes = np.arange(300) if by_frequency else random.permutation(300)
    labels = random.choice(classes, 3000, p=shares / shares.sum())
    assert len(wv.train_classifier(["a"] * 3000, labels, epochs=0).labels) == len(set(labels))


def test_indicator_rows_are_refused_in_a_test_set_too():
    classifier = wv.train_classifier(["a", "b"], [0, 1], **OPTIONS)
    with pytest.raises(ValueError, match="indicator matrix"):
        classifier.evaluate(["a", "b"], [[1, 0], [0, 1]])


def test_a_float_too_large_to_be_exact_is_refused():
    with pytest.raises(ValueError, match=r"text 1: the label .* too large"):
        wv.train_classifier(["a", "b"], [1.0, 2.0**60])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("__label__tea, __label__cake scones", "'tea,' runs on past a comma"),
        ("__label__cake,__label__tea sponge", "comma"),
        ("__label__tea,green leaves", "comma"),
        ('"slow, and rude __label__bad"', "quotation mark"),
        ('"__label__bad slow, and rude"', "quotation mark"),
        ("__label__tea\xa0green leaves", "space that is not ASCII"),
    ],
)
def test_a_label_that_runs_on_in_its_line_is_named(line, message):
    clean = "__label__tea a\n__label__Washington,_D.C. b\n"
    classifier = wv.train_classifier(written("clean.txt", clean), **OPTIONS)
    for read in wv.train_classifier, classifier.evaluate:
        with pytest.raises(ValueError, match=f"data.txt, line 3.*{message}"):
            read(written("data.txt", clean + line))


def test_texts_with_no_label_can_be_kept_as_negatives():
    texts, labels = ["buy now", "see you", "at six"] * 9, [["spam"], [], []] * 9
    classifier = wv.train_classifier(texts, labels, unlabeled="keep", **OPTIONS)
    assert list(map(len, classifier.predict(texts[:3], threshold=0.5))) == [1, 0, 0]
    result = classifier.evaluate(texts, labels, unlabeled="keep")
    assert (result.examples, result.precision) == (27, pytest.approx(1 / 3))
    with pytest.raises(ValueError, match='pass loss="one-vs-all"'):
        wv.train_classifier(texts, labels, unlabeled="keep", preset="fasttext")
