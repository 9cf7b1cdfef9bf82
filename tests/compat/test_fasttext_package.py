"""`compat.fasttext`, against the fastText program on the files that it saves."""

import numpy as np
import pytest
from labeled_texts import labeled, lines
from numpy.testing import assert_allclose
from wordvec_rs.compat import fasttext as ours

TEXTS, LABELS = labeled(300, most_labels=2)
SMALL = {"dim": 6, "bucket": 500, "thread": 1, "minn": 2, "maxn": 4}


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train").write_text(lines(TEXTS, LABELS) + "no label\n__label__food\n", "utf-8")
    return "train"


def check_vectors(fasttext, model):
    for command, method, texts in (
        ("print-word-vectors", model.get_word_vector, ["bread", "breads", "поезд"]),
        ("print-sentence-vectors", model.get_sentence_vector, ["the bread is unheard of"]),
    ):
        printed = fasttext(command, "model", text="\n".join(texts) + "\n").splitlines()
        theirs = [list(map(float, line.split()[-6:])) for line in printed]
        assert_allclose(list(map(method, texts)), theirs, rtol=1e-3, atol=1e-5)


def test_a_supervised_program(fasttext, train, tmp_path):
    model = ours.train_supervised(train, 1.0, epoch=15, word_ngrams=2, **SMALL)
    assert (model.lr, model.wordNgrams, model.labels[0]) == (1.0, 2, "__label__food")
    assert_allclose(
        model.get_input_matrix()[model.get_subwords("soup")[1]].mean(0), model["soup"], 1e-5
    )
    assert model.get_output_matrix().shape == (4, 6)
    test = lines(*labeled(50, 1, 2)) + "__label__new a\n__label__new __label__food soup\nb\n"
    (tmp_path / "test").write_text(test, "utf-8")
    for is_quantized in False, True:
        if is_quantized:
            model.quantize(cutoff=300, qnorm=True)
        model.save_model("model")
        for each in model, ours.load_model("model"):
            assert each.is_quantized() == is_quantized
            check_vectors(fasttext, each)
            printed = fasttext("test", "model", "test", 2).split()[1::2]
            assert_allclose(each.test("test", k=2), list(map(float, printed)), atol=1e-3)
    for line in fasttext("test-label", "model", "test").decode().splitlines()[:4]:
        words = line.split()  # release 0.9.2 prints a wrong recall and F1
        assert model.test_label("test")[words[-1]]["precision"] == pytest.approx(
            float(words[5]), 1e-4
        )


def test_predictions_have_fasttexts_shapes(train):
    model = ours.train_supervised(input=train, lr=1, epoch=10, loss="ova")
    labels, chances = model.predict("bread soup", k=-1, threshold=0.5)
    assert (labels, chances.shape) == (("__label__food",), (1,))
    labels, chances = model.predict(["the guitar and a song in the album", ""], k=2)
    assert (labels[0][0], len(labels[1]), chances[1].dtype) == ("__label__music", 2, np.float32)
    assert model.get_line("__label__food a b") == (["a", "b", "</s>"], ["__label__food"])
    with pytest.raises(ValueError, match="one line at a time"):
        model.predict("a\nb")


@pytest.mark.parametrize("kind", ["skipgram", "cbow"])
def test_an_unsupervised_program(fasttext, train, kind):
    model = ours.train_unsupervised(train, kind, t=1, **SMALL)
    assert "bread" in model and not any("__label__" in word for word in model.words)
    model.save_model("model")
    check_vectors(fasttext, model)
    check_vectors(fasttext, ours.load_model("model"))
    cosines = [
        (vector @ model["breads"] / np.linalg.norm(vector) / np.linalg.norm(model["breads"]), word)
        for word, vector in ((word, model[word]) for word in model.words)
    ]
    assert model.get_nearest_neighbors("breads", 1)[0][0] == pytest.approx(max(cosines)[0], 1e-5)
    assert "soup" not in [word for _, word in model.get_analogies("soup", "salt", "goal", 50)]
    with pytest.raises(ValueError, match="supervised"):
        model.predict("bread")


def test_mistakes_raise_what_fasttext_raises(train):
    with pytest.raises(TypeError, match="unexpected keyword argument 'epochs'"):
        ours.train_supervised(train, epochs=1)
    with pytest.raises(ValueError, match="cannot be opened for loading"):
        ours.load_model("absent.bin")
    with pytest.raises(ValueError, match="Validation file cannot be opened"):
        ours.train_supervised(train, autotuneValidationFile="absent")
    model = ours.train_supervised(train, **SMALL)
    with pytest.raises(FileNotFoundError):
        model.quantize("absent", retrain=True, cutoff=20)
    model.quantize(train, retrain=True, cutoff=100)
    with pytest.raises(ValueError, match="already quantised"):
        model.quantize(train, retrain=True, cutoff=20)


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova", "ns"])
def test_retraining_recovers_what_pruning_lost(train, tmp_path, loss):
    """Each label has many rare words. The second file ranks the labels in another order."""
    random = np.random.default_rng(0)

    def write(name, shares):
        topics = random.choice(4, 600, p=shares)
        words = topics[:, None] * 20 + random.integers(0, 20, (600, 12))
        words = np.where(
            random.random(words.shape) < 0.4, random.integers(0, 80, words.shape), words
        )
        texts = [" ".join(f"w{word}" for word in text) for text in words]
        (tmp_path / name).write_text(lines(texts, topics[:, None]) + "__label__new w1\n")

    write("first", [0.7, 0.15, 0.1, 0.05])
    write("second", [0.2, 0.2, 0.3, 0.3])
    write("test", [0.25] * 4)
    whole = ours.train_supervised("first", lr=0.5, loss=loss, dim=8, thread=1, minCountLabel=2)
    whole.save_model("whole")
    plain, again, still = (ours.load_model("whole") for _ in range(3))
    plain.quantize(cutoff=40)
    again.quantize("second", retrain=True, cutoff=40, epoch=10, lr=0.5, thread=1)
    still.quantize("second", retrain=True, cutoff=40, epoch=1, lr=1e-9, thread=1)
    again.save_model("small.ftz")
    assert (again.words, again.labels) == (plain.words, plain.labels)
    assert ours.load_model("small.ftz").test("test") == again.test("test")
    assert still.test("test") == pytest.approx(plain.test("test"), abs=0.01)
    assert again.test("test")[1] > plain.test("test")[1] + 0.03
