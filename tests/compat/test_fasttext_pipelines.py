"""What data pipelines need of `compat.fasttext`: fastText's own answers, and its place."""

import pickle
import sys
from importlib import import_module, metadata, util
from pathlib import Path

import numpy as np
import pytest
from labeled_texts import labeled, lines
from numpy.testing import assert_allclose
from wordvec_rs.compat import fasttext as ours
from wordvec_rs.compat.fasttext import autotune

TEXTS, LABELS = labeled(200, most_labels=2)
ODD = ["soup\rgoal\0team", "\ufeffsoup x</s>", "", "__label__food #food #new goal", "é" * 600_000]
SMALL = {"dim": 6, "bucket": 300, "thread": 1, "wordNgrams": 2, "lr": 1, "verbose": 0}


@pytest.fixture(autouse=True)
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    odd = "__label__food Hello,\r more\0words </s> __label__sport after\n"
    Path("train").write_bytes((lines(TEXTS, LABELS) + odd).encode())


def check_predictions(fasttext, model, texts, k, threshold=0.0):
    text = "\n".join(texts) + "\n"
    printed = fasttext("predict-prob", "m.bin", "-", k, threshold, text=text).decode().splitlines()
    in_a_list = zip(*model.predict(texts, k, threshold), strict=True)
    for text, line, listed in zip(texts, printed, in_a_list, strict=True):
        for labels, chances in model.predict(text, k, threshold), listed:
            assert list(labels) == line.split()[::2]
            assert_allclose(chances, np.array(line.split()[1::2], float).clip(max=1), rtol=1e-4)


@pytest.mark.parametrize(("loss", "prefix"), [("softmax", "#"), ("hs", "__label__"), ("ova", "#")])
def test_its_models_give_fasttexts_answers(fasttext, loss, prefix):
    Path("train").write_bytes(Path("train").read_bytes().replace(b"__label__", prefix.encode()))
    options = f"-dim 6 -bucket 300 -wordNgrams 2 -lr 1 -epoch 20 -loss {loss} -label {prefix}"
    fasttext("supervised", "-input", "train", "-output", "m", "-thread", 1, *options.split())
    model = ours.FastText._FastText("m.bin")
    for k, threshold in (1, 0.0), (np.int64(-1), 1e-5), (3, 0.0):
        check_predictions(fasttext, model, TEXTS[:20] + ODD, k, threshold)
    printed = fasttext("test", "m.bin", "train", -1, 1e-5).split()[1::2]
    assert_allclose(model.test("train", -1, 1e-5), list(map(float, printed)), atol=1e-3)
    assert_allclose(model.predict("soup </s> goal team")[1], model.predict("soup")[1], rtol=0)
    assert model.get_line(f"{prefix}food a </s> b") == (["a", "</s>"], [f"{prefix}food"])

    trained = ours.FastText.train_supervised("train", label=prefix, **SMALL)
    counted = (dict(zip(*each.get_words(True), strict=True)) for each in (trained, model))
    assert next(counted) == next(counted)


@pytest.mark.parametrize("loss", ["ova", "softmax", "hs"])
def test_equal_probabilities_come_in_fasttexts_order(fasttext, loss):
    Path("train").write_text("".join(f"__label__{n % 13} w{n}\n" for n in range(30)))
    model = ours.train_supervised("train", loss=loss, **SMALL)
    inputs, outputs = model.get_input_matrix(), np.random.default_rng(0).choice([-9, 0, 9], (13, 1))
    model.set_matrices(np.ones((len(inputs), 1)), outputs * (loss == "ova"))
    model.save_model("m.bin")
    for k in 1, 2, 5, *[-1] * (loss != "hs"):
        check_predictions(fasttext, model, ["w1"], k)


def test_the_compiled_object_ends_a_text_only_at_a_line_break():
    model = pickle.loads(pickle.dumps(ours.train_supervised("train", **SMALL | {"wordNgrams": 1})))
    labels, chances = model.predict("soup", 2)
    assert model.f.predict("soup\ngoal", 2, 0.0, "strict") == list(
        zip(chances, labels, strict=True)
    )
    odds = np.exp(model.get_output_matrix() @ model["soup"])
    [(chance, _)] = model.f.predict("soup", 1, 0.0, "strict")
    assert chance == pytest.approx(odds.max() / odds.sum() + 1e-5, 1e-5) != chances[0]
    assert model.f.predict("", 1, 0.0, "strict") == []
    assert model.f.multilinePredict(["soup\n"], 2, 0.0, "strict")[0] == [list(labels)]
    assert (model.f.getArgs().lr, model.f.isQuant()) == (1, False)
    with pytest.raises(ValueError, match="1 or higher"):
        model.predict("soup", 0)


def test_quantising_with_no_cutoff_prunes_nothing(fasttext):
    model = ours.train_supervised("train", **SMALL | {"bucket": 5000, "minn": 3, "maxn": 4})
    texts = ["soup unheard of elsewhere", "goal zzzz qqqq"]
    vectors, words = list(map(model.get_sentence_vector, texts)), model.get_words(True)
    model.quantize()
    model.save_model("m.bin")
    for each in model, ours.load_model("m.bin"):
        check_predictions(fasttext, each, texts, 2)
        assert_allclose(list(map(each.get_sentence_vector, texts)), vectors, atol=0.01)
        np.testing.assert_equal(each.get_words(True), words)
        assert len(each.native._arrays.inputs) < 2000


@pytest.mark.parametrize("kind", ["train_supervised", "train_unsupervised"])
def test_matrices_can_be_set(fasttext, kind):
    model = getattr(ours, kind)("train", **SMALL | {"minn": 2, "maxn": 3, "lr": 0.1, "epoch": 1})
    ngrams, rows = model.get_subwords("crème")
    assert list(map(model.get_subword_id, ngrams[1:])) == list(rows[1:])
    shapes = (len(model.get_input_matrix()), 3), (len(model.get_output_matrix()), 3)
    inputs, outputs = map(np.random.default_rng(0).standard_normal, shapes)
    with pytest.raises(ValueError, match=r"must be \(\d+, 3\)"):
        model.set_matrices(inputs[1:], outputs)
    model.set_matrices(inputs, outputs)
    model.save_model("m.bin")
    printed = fasttext("print-word-vectors", "m.bin", text="crème\n").split()[1:]
    for vector in model["crème"], list(map(float, printed)):
        assert_allclose(vector, inputs[rows].mean(axis=0), atol=1e-4)
    assert_allclose(ours.load_model("m.bin").get_output_matrix(), outputs, rtol=1e-6)


def test_installing_takes_the_packages_place(monkeypatch):
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    for name in "fasttext", "fasttext.FastText":
        monkeypatch.setitem(sys.modules, name, None)
    ours.install()
    ours.install()
    assert import_module("fasttext") is ours and util.find_spec("fasttext")
    assert import_module("fasttext.FastText")._FastText is ours.FastText._FastText
    assert [each.metadata["Name"] for each in metadata.distributions()].count(
        "fasttext-numpy2-wheel"
    ) == 1
    with pytest.raises(metadata.PackageNotFoundError):
        metadata.version("fasttext-absent")


@pytest.fixture
def clock(monkeypatch):
    """A second passes whenever the search looks, which it does after each epoch."""
    ticks = iter(range(10**6))
    monkeypatch.setattr(autotune, "time", type("Clock", (), {"monotonic": ticks.__next__}))
    return ticks


def test_autotuning_finds_what_the_labels_need_in_time(clock):
    """Only the order of the words tells the labels apart."""
    Path("train").write_text("__label__on x y\n__label__back y x\n" * 40)
    tuning = {"autotuneValidationFile": "train", "bucket": 100, "dim": 4, "thread": 1}
    model = ours.train_supervised("train", epoch=8, autotuneDuration=40, **tuning)
    assert (model.test("train")[1], model.wordNgrams, model.epoch, model.dim) == (1, 2, 8, 4)
    assert next(clock) < 50 + len(list(autotune._neighbourhood()))
    assert ours.train_supervised("train", autotuneDuration=20, **tuning).epoch < 20
    with pytest.raises(RuntimeError, match="raise autotuneDuration"):
        ours.train_supervised("train", epoch=50, autotuneDuration=20, **tuning)


def test_autotuning_keeps_to_a_size(clock):
    tuning = {"autotuneValidationFile": "train", "autotuneDuration": 4, "epoch": 2, "maxn": 5}
    model = ours.train_supervised("train", autotuneModelSize="12k", **tuning, **SMALL)
    model.save_model("m.ftz")
    assert 8000 < Path("m.ftz").stat().st_size <= 12_000
    with pytest.raises(RuntimeError, match="raise autotuneModelSize"):
        ours.train_supervised("train", autotuneModelSize="1k", **tuning, **SMALL)


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("f1", 3 / 5),
        ("f1:__label__b", 1 / 2),
        ("precisionAtRecall:40", 2 / 3),
        ("recallAtPrecision:100", 1 / 5),
        ("precisionAtRecall:50:__label__a", 2 / 3),
    ],
)
def test_autotunings_metrics(metric, score):
    """By falling probability, a is right; a is wrong and right at once; b is wrong; b is right."""
    Path("valid").write_text("".join(f"__label__{label} w\n" for label in "abaab") + "none\n")
    model = ours.train_supervised("valid", **SMALL)
    labels = [[f"__label__{label}"] for label in "aaabb"]
    model.predict = lambda *_: (labels, [[0.9], [0.8], [0.8], [0.7], [0.6]])
    given = {"autotuneMetric": metric, "autotunePredictions": 1, "autotuneValidationFile": "valid"}
    assert autotune._Metric(given).of(model) == pytest.approx(score)
