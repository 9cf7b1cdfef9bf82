"""The native file, quantising, and fastText's files against fastText itself."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv
from labeled_texts import labeled, lines
from numpy.testing import assert_allclose, assert_array_equal

DATA = Path(__file__).parents[1] / "data"
TRAIN, TEST = labeled(300, most_labels=2), labeled(100, seed=1)
TEXTS = [*TEST[0][:20], "guitars Überall поезда", "__label__food hotel", "unknown"]
SMALL = {"dim": 7, "buckets": 600, "epochs": 8, "workers": 1}
FASTTEXT = {"preset": "fasttext", "learning_rate": 0.8, "word_ngrams": 3, "subwords": (2, 4)}


def check_against(fasttext, path, classifier, texts=TEXTS, tolerance=1e-4):
    printed = fasttext("predict-prob", path, "-", -1, text="\n".join(texts) + "\n").decode()
    theirs, columns = np.zeros((len(texts), len(classifier.labels))), classifier.labels
    for row, line in zip(theirs, printed.splitlines(), strict=True):
        words = line.replace("__label__", "").split()
        row[list(map(columns.index, words[::2]))] = list(map(float, words[1::2]))
    assert_allclose(classifier.probabilities(texts), theirs.clip(max=1), atol=tolerance)


@pytest.mark.parametrize(
    ("training", "quantizing"),
    [
        ("-loss softmax", None),
        ("-loss hs -wordNgrams 2 -minn 2 -maxn 4", "-qnorm -cutoff 300 -dsub 3"),
        ("-loss ova -wordNgrams 3 -minCount 40", "-dsub 2"),
        ("-loss ns -minn 1 -maxn 3", None),
    ],
)
def test_fasttexts_files_give_its_probabilities(fasttext, tmp_path, training, quantizing):
    (tmp_path / "train").write_text(lines(*TRAIN), "utf-8")
    files = "-input", tmp_path / "train", "-output", tmp_path / "m", "-thread", 1
    fasttext("supervised", *files, *f"-dim 7 -bucket 400 -lr 0.8 {training}".split())
    if quantizing:
        fasttext("quantize", *files, *quantizing.split())
    for path in tmp_path / "m.bin", *tmp_path.glob("*.ftz"):
        classifier = wv.Classifier.load(path)
        check_against(fasttext, path, classifier)
        classifier.save(tmp_path / "saved")
        wv.Classifier.load(tmp_path / "saved").export(tmp_path / "again")
        check_against(fasttext, tmp_path / "again", classifier)
    words = wv.load(tmp_path / "m.bin")
    assert_allclose(wv.Classifier.load(tmp_path / "m.bin").words.vectors, words.vectors, atol=1e-6)


def test_a_quantised_output_matrix_is_read(fasttext, tmp_path):
    (tmp_path / "train").write_text("".join(f"__label__{n} w{n}\n" for n in range(260)))
    files = "-input", tmp_path / "train", "-output", tmp_path / "m", "-thread", 1
    fasttext("supervised", *files, "-dim", 4, "-lr", 1, "-epoch", 30)
    fasttext("quantize", *files, "-qout", "-qnorm")
    check_against(
        fasttext, tmp_path / "m.ftz", wv.Classifier.load(tmp_path / "m.ftz"), ["w1", "w9"]
    )


def test_the_language_identifier(fasttext, shared_data):
    path = shared_data / "formats" / "lid.176.ftz"
    texts = [
        "Where is the station?",
        "Где находится вокзал?",
        "駅はどこですか",
        "¿Dónde está?",
        "x",
    ]
    classifier = wv.Classifier.load(path)
    assert [own[0].label for own in classifier.predict(texts[:4])] == ["en", "ru", "ja", "es"]
    check_against(fasttext, path, classifier, texts)


@pytest.mark.parametrize("loss", ["softmax", "hierarchical", "one-vs-all"])
def test_fasttext_reads_what_we_export(fasttext, tmp_path, loss):
    classifier = wv.train_classifier(*TRAIN, loss=loss, min_count=30, **FASTTEXT, **SMALL)
    # fastText reads one-vs-all's sigmoid from a table, whose steps are 1/128 at most.
    tolerance = 1 / 128 if loss == "one-vs-all" else 1e-4
    for model in classifier, classifier.quantize(4, max_features=300):
        model.export(tmp_path / "model")
        check_against(fasttext, tmp_path / "model", model, tolerance=tolerance)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {},
            'weighting="tfidf", loss="hinge", tokenize="punctuated", lowercase.*preset="fasttext"',
        ),
        ({"preset": "fasttext", "stop_words": ["a"]}, "stop_words="),
        ({"preset": "fasttext"}, "cannot hold spaces, as 'x y'"),
    ],
)
def test_export_refuses_what_fasttext_cannot_hold(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        wv.train_classifier(["a b", "c"], ["x y", "z"], **options).export(tmp_path / "model.bin")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("loss", ["softmax", "hierarchical"])
def test_saving_and_pickling_keep_everything(tmp_path, loss):
    whole = wv.train_classifier(*TRAIN, loss=loss, **SMALL)
    for classifier in whole, whole.quantize():
        classifier.save(tmp_path / "saved")
        for same in wv.Classifier.load(tmp_path / "saved"), pickle.loads(pickle.dumps(classifier)):
            assert (same.labels, same.options) == (classifier.labels, classifier.options)
            assert (same.report, repr(same)) == (classifier.report, repr(classifier))
            assert_array_equal(same.probabilities(TEXTS), classifier.probabilities(TEXTS))


def test_quantising_prunes_and_keeps_the_accuracy():
    classifier = wv.train_classifier(*TRAIN)
    small = classifier.quantize(3, max_features=100)
    assert small._arrays.inputs.codes.shape == (100, 2)
    assert small.evaluate(*TEST).accuracy >= classifier.evaluate(*TEST).accuracy - 0.02 > 0.9
    with pytest.raises(ValueError, match="already quantised"):
        small.quantize()


@pytest.mark.parametrize(
    ("name", "chance"), [("classifier-1", 0.99204), ("classifier-1-quantized", 0.99683)]
)
def test_files_of_version_1_open(name, chance):
    classifier = wv.Classifier.load(DATA / f"{name}.safetensors")
    assert classifier.predict(["Breads, and the goal"]) == [
        [("sport", pytest.approx(chance, 1e-4))]
    ]


@pytest.mark.parametrize("method", ["save", "export"])
def test_a_damaged_file_is_an_error_or_still_predicts(tmp_path, method):
    classifier = wv.train_classifier(["a b", "c", "d"], [1, 2, 3], **FASTTEXT, dim=2, buckets=9)
    path, random = tmp_path / "model", np.random.default_rng(0)
    getattr(classifier.quantize(), method)(path)
    whole = path.read_bytes()
    for length in random.integers(len(whole), size=20):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="model"):
            wv.Classifier.load(path, mmap=False)
    for place in random.integers(1500 if method == "save" else 300, size=150):
        path.write_bytes(whole[:place] + random.bytes(1) + whole[place + 1 :])
        try:
            assert wv.Classifier.load(path, mmap=False).probabilities(["a c"]).shape == (1, 3)
        except ValueError as error:
            assert str(path) in str(error)


def test_word_vectors_are_not_a_classifier(tmp_path):
    model = wv.Embeddings(["a"], np.ones((1, 2)))
    model.export(tmp_path / "words.bin", "fasttext")
    with pytest.raises(ValueError, match=r"open it with wv\.load"):
        wv.Classifier.load(tmp_path / "words.bin")
    model.save(tmp_path / "words")
    with pytest.raises(ValueError, match="model file, not a classifier file"):
        wv.Classifier.load(tmp_path / "words")


def test_only_a_quantised_export_may_be_named_ftz(tmp_path):
    examples, path = labeled(60), tmp_path / "model.ftz"
    plain = wv.train_classifier(*examples, preset="fasttext", **SMALL)
    for write in plain.export, plain.save, plain.quantize().save:
        with pytest.raises(ValueError, match=r"quantize\(\).export"):
            write(path)
    with pytest.raises(ValueError, match=r"quantize\(\).export"):
        wv.train_classifier(*examples, output=path, on_epoch=pytest.fail)
    assert not path.exists()
    plain.quantize().export(path)
    assert wv.Classifier.load(path).labels == plain.labels


@pytest.mark.parametrize("name", ["max_n", "word_ngrams"])
def test_a_stored_length_of_ngrams_is_bounded(name, tmp_path):
    arrays = wv.train_classifier(*labeled(60), **SMALL)._arrays
    features = replace(arrays.features, rule=replace(arrays.features.rule, **{name: 10**9}))
    wv.Classifier(replace(arrays, features=features)).save(tmp_path / "model")
    with pytest.raises(ValueError, match="longer than the limit of 255"):
        wv.Classifier.load(tmp_path / "model")
