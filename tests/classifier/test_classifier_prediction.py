"""The core's prediction against plain NumPy, alone and in lists; slimming; and mapped files."""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv
from labeled_texts import labeled, lines
from numpy.testing import assert_allclose, assert_array_equal
from wordvec_rs._model.tree import Tree
from wordvec_rs._quantization.int8 import Int8Matrix
from wordvec_rs.cli import main

TEXTS = [*labeled(150, seed=1, most_labels=3)[0], "unheard of", "поезда " * 3000]
LOSSES = ["softmax", "one-vs-all", "hierarchical"]


@cache
def trained(loss, count=28):
    """With more labels than a panel of the core's has, of unlike frequencies."""
    texts, topics = labeled(400)
    labels = [f"{own[0]}{at % 7}"[: 9 if count > 4 else -1] for at, own in enumerate(topics)]
    options = {"dim": 19, "buckets": 500, "subwords": (2, 4), "word_ngrams": 2, "epochs": 10}
    return wv.train_classifier(
        texts, labels, preset="fasttext", loss=loss, learning_rate=0.5, workers=1, **options
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_scores_and_probabilities_are_the_plain_ones(loss):
    classifier = trained(loss)
    arrays, hidden = classifier._arrays, classifier.vectors(TEXTS)
    if loss == "hierarchical":
        chances = np.exp(scores := Tree(arrays.tree, arrays.outputs).log_probabilities(hidden))
    else:
        odds = np.exp(scores := hidden.astype(float) @ arrays.outputs.T)
        chances = odds / (odds.sum(axis=1, keepdims=True) if loss == "softmax" else 1 + odds)
    assert classifier.scores(TEXTS).dtype == np.float32
    assert_allclose(classifier.scores(TEXTS), scores, atol=1e-5)
    assert_allclose(classifier.probabilities(TEXTS), chances, rtol=1e-4)

    among = [classifier.labels[at] for at in (20, 3, 17)]
    chosen = chances[:, [20, 3, 17]]
    chosen = chosen if loss == "one-vs-all" else chosen / chosen.sum(axis=1, keepdims=True)
    assert_allclose(classifier.probabilities(TEXTS, among=among), chosen, rtol=1e-4)
    assert [own[0].label for own in classifier.predict(TEXTS, among=among)] == [
        among[at] for at in chosen.argmax(axis=1)
    ]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("k", "threshold"), [(1, 0), (4, 0.03), (None, 0), (np.int64(-1), 0.05)])
def test_the_likeliest_labels_are_the_same_alone_and_in_lists(loss, k, threshold):
    classifier = trained(loss)
    found = classifier.predict(TEXTS, k, threshold, workers=2)
    assert found == [classifier.predict([text], k, threshold)[0] for text in TEXTS]
    for own, chances in zip(found[::5], classifier.probabilities(TEXTS[::5]), strict=True):
        order = np.argsort(-chances, kind="stable")[: k if k != -1 else None]
        order = order[chances[order] >= threshold]
        assert [label for label, _ in own] == [classifier.labels[at] for at in order]
        assert_allclose([chance for _, chance in own], chances[order], rtol=1e-5)


def test_strings_are_split_as_token_lists_are():
    options = {"stop_words": ["The", "of"], "epochs": 1, "workers": 1}
    classifier = wv.train_classifier(*labeled(100), **options)
    texts = ["The bread of __label__food the SOUP", f"goal {'x' * 2_000_000} team"]
    tokens = [["bread", "soup"], ["goal", "team"]]
    assert_allclose(classifier.vectors(texts), classifier.vectors(tokens), atol=1e-6)


def test_rows_of_int8_are_summed_as_they_decode():
    arrays = trained("softmax")._arrays
    scales = np.abs(arrays.inputs).max(axis=1) / 127 + np.float32(1e-9)
    rows = Int8Matrix(np.rint(arrays.inputs / scales[:, None]).astype(np.int8), None, scales, None)
    coded, decoded = (wv.Classifier(replace(arrays, inputs=each)) for each in (rows, rows[:]))
    assert_allclose(coded.vectors(TEXTS), decoded.vectors(TEXTS), atol=1e-4)


@pytest.mark.parametrize(
    ("among", "message"), [("food", "a list"), (["fod"], "'fod' is not a label"), ([], "at least")]
)
def test_among_takes_only_labels(among, message):
    with pytest.raises((TypeError, ValueError), match=message):
        trained("softmax", 4).predict(["soup"], among=among)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_slim_classifier_predicts_the_same_in_fasttext_too(fasttext, tmp_path, loss):
    whole, texts = trained(loss, 4), TEXTS[:20]
    slim = whole.slim()
    assert (slim.dim, trained(loss).slim().dim) == (4 - (loss == "hierarchical"), 19)
    slim.save(tmp_path / "saved")
    saved = wv.Classifier.load(tmp_path / "saved")
    assert_allclose(saved.probabilities(TEXTS), whole.probabilities(TEXTS), atol=1e-4)
    printed = []
    for name, classifier in {"whole": whole, "slim": slim}.items():
        classifier.export(tmp_path / name)
        output = fasttext("predict-prob", tmp_path / name, "-", text="\n".join(texts) + "\n")
        printed.append((output.split()[::2], list(map(float, output.split()[1::2]))))
    assert printed[0][0] == printed[1][0]
    assert_allclose(printed[0][1], printed[1][1], atol=1e-4)
    assert (tmp_path / "slim").stat().st_size < (tmp_path / "whole").stat().st_size / 3


@pytest.mark.skipif(sys.platform != "linux", reason="small files are mapped only on Linux")
@pytest.mark.parametrize("shift", range(4))
def test_a_bin_is_read_where_it_is_mapped(tmp_path, shift):
    """The length of a label decides how far its rows are from being aligned."""
    arrays, path = trained("softmax", 4)._arrays, tmp_path / "model.bin"
    wv.Classifier(replace(arrays, labels=["a" * (1 + shift), *"bcd"])).export(path)
    mapped, read = wv.Classifier.load(path), wv.Classifier.load(path, mmap=False)
    assert_array_equal(mapped.probabilities(TEXTS), read.probabilities(TEXTS))
    [line] = [line for line in Path("/proc/self/maps").read_text().split("\n") if str(path) in line]
    start, end = (int(address, 16) for address in line.split()[0].split("-"))
    assert start < mapped._arrays.inputs.ctypes.data < end
    assert "dense_inputs" not in vars(mapped._arrays)
    mapped.save(tmp_path / "saved")
    path.write_bytes(b"overwritten")
    for each in mapped, wv.Classifier.load(tmp_path / "saved"), mapped.slim():
        assert_allclose(each.scores(TEXTS), read.scores(TEXTS), atol=1e-3)


def test_the_commands_take_among_and_slim(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    trained("softmax", 4).save("whole")
    Path("texts").write_text(lines(["bread soup guitar salt"], [["food"]]))
    assert main(["classifier", "convert", "whole", "slim.bin", "--slim"]) == 0
    assert main(["classifier", "predict", "slim.bin", "texts", "-k9", "--among=sport,music"]) == 0
    assert capsys.readouterr().out.split("\n")[-2].split()[::2] == ["music", "sport"]
    assert wv.Classifier.load("slim.bin").dim == 4
