"""Options that make no sense are refused before any work, and say what to write."""

import inspect
import os
import re

import numpy as np
import pytest
import wordvec_rs as wv
from topics import PLAIN, options_for, same, topic_ids, topic_lines
from wordvec_rs import _core
from wordvec_rs._options import OPTIONS, READING
from wordvec_rs._options.resolver import declared
from wordvec_rs._train.initialization import Updating
from wordvec_rs._train.running import Running
from wordvec_rs._utils.resources import parse_bytes

LINES = topic_lines(200)


class Unread:
    def __iter__(self):
        raise AssertionError("the corpus was read before the options were checked")


def test_the_signature_shows_every_option():
    names = set(inspect.signature(wv.train).parameters) - {"corpus", "unknown"}
    assert names == {*OPTIONS, *READING, *declared(Running), *declared(Updating), "features"}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("vector_size", "dim="),
        ("sg", "method='skipgram'"),
        ("hs", "loss='hierarchical'"),
        ("alpha", "learning_rate="),
        ("ws", "window="),
        ("epoch", "epochs="),
        ("minn", "subwords="),
        ("callbacks", "on_epoch="),
        ("corpus_file", "the first argument"),
        ("windw", "did you mean window="),
    ],
)
def test_a_name_from_elsewhere_gets_a_hint(theirs, ours):
    with pytest.raises(TypeError, match=f"{theirs}.*{re.escape(ours)}"):
        wv.train(Unread(), **{theirs: 1})


@pytest.mark.parametrize(
    ("name", "values", "error"),
    [
        ("dim", [0, -1, 10**9], ValueError),
        ("dim", [1.5, "100", True], TypeError),
        ("window", [0, 2**63], ValueError),
        ("epochs", [-1], ValueError),
        ("negative", [0], ValueError),
        ("min_count", [-1], ValueError),
        ("max_vocab", [0], ValueError),
        ("sample", [-1, 2, np.nan], ValueError),
        ("learning_rate", [0, -1, np.inf, np.nan], ValueError),
        ("min_learning_rate", [-1, 50], ValueError),
        ("seed", [-1, 2**64], ValueError),
        ("method", ["word2vec", 1], ValueError),
        ("loss", ["ns", ("negative", "softmax"), ()], ValueError),
        ("context", ["both"], ValueError),
        ("subwords", [(6, 3), (0, 3)], ValueError),
        ("subwords", [3, (3,), True], TypeError),
        ("deterministic", ["yes", np.ones(2)], TypeError),
        ("workers", [0, -2, 10**6], ValueError),
        ("workers", [1.5, "2"], TypeError),
        ("memory", [0, -1, "lots", "0.1B"], ValueError),
        ("on_epoch", [3], TypeError),
        ("init", ["model.safetensors"], TypeError),
        ("progress", ["bar"], TypeError),
        ("checkpoint", [True], TypeError),
        ("temp_dir", ["no/such/folder"], NotADirectoryError),
    ],
)
def test_a_bad_value_is_named(name, values, error):
    for value in values:
        with pytest.raises(error, match=name):
            wv.train(Unread(), **{name: value})


@pytest.mark.parametrize(
    "options",
    [
        {"x_max": 10},
        {"shift": 2},
        {"cbow_mean": False},
        {"buckets": 100},
        {"freeze": True},
        {"grow": False},
        {"checkpoint_every": 1},
        {"window": 3, "context": "sentence"},
        {"negative": 3, "loss": "hierarchical"},
        {"sample": 0, "method": "glove"},
        {"epochs": 1, "method": "svd"},
        {"on_epoch": print, "method": "svd"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_an_option_that_does_not_apply_is_refused(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} (does not apply|applies only)"):
        wv.train(Unread(), **options)


def test_sizes():
    assert list(map(parse_bytes, [5, "2kB", "1.5 GB", "2GiB"])) == [5, 2000, 15 * 10**8, 2**31]


def test_a_model_records_how_it_was_made():
    model = wv.train(LINES, **PLAIN | {"dim": np.int64(5), "min_count": 0, "workers": -1})
    assert (model.options["dim"], model.options["min_count"]) == (5, 1)
    assert model.report.version == wv.__version__
    assert model.report.fingerprint == wv.Corpus(LINES).fingerprint
    assert model.report.workers == _core.usable_cpus()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_every_cpu_means_those_that_the_process_may_use():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert wv.train(LINES, workers=-1, **PLAIN).report.workers == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize("method", ["skipgram", "fasttext", "glove"])
def test_no_epochs_give_the_start_which_the_seed_alone_decides(method):
    def start(**changes):
        return wv.train(LINES, **options_for(method, epochs=0, **changes))

    model = start(workers=1)
    assert model.report.loss == []
    assert np.array_equal(model.vectors, start(workers=11).vectors)
    assert not np.array_equal(model.vectors, start(seed=1).vectors)
    if method == "fasttext":
        assert model._arrays.subwords.vectors.any(axis=1).all()


@pytest.mark.parametrize("method", ["skipgram", "glove"])
def test_a_matrix_too_large_for_the_machine_is_refused(method):
    words = _core.machine_memory() // (4 * 65_536) + 2
    with pytest.raises(MemoryError, match=r"needs about .*this machine has.*lower dim"):
        wv.train(np.arange(2 * words).reshape(-1, 2), method=method, dim=65_536, min_count=1)


@pytest.mark.parametrize("method", ["skipgram", "fasttext", "glove", "svd"])
def test_a_run_beyond_its_budget_says_so_first(method):
    lines = topic_lines(2000, topics=1000)
    with pytest.raises(MemoryError, match=r"needs about [\d.]+ [MG]B.*memory= allows 40 MB.*dim"):
        wv.train(lines, **options_for(method, dim=2000, memory="40MB"))


def test_limits_of_the_full_softmax_and_of_baskets():
    with pytest.raises(ValueError, match="at most 20,000 words"):
        wv.train(np.arange(30_000).reshape(-1, 10), loss="softmax", min_count=1)
    with pytest.raises(ValueError, match="this corpus has one of 16,000"):
        wv.train(topic_ids(1000).reshape(1, -1), context="sentence")
    with pytest.raises(ValueError, match="subwords need text"):
        wv.train(topic_ids(100), method="fasttext")


@pytest.mark.parametrize("window", [9_999_999, 2**63 - 1])
def test_a_huge_window_spans_the_sentence(window):
    baskets, options = topic_lines(50), {"dim": 4, "epochs": 1, "workers": 1}
    wide = wv.train(baskets, window=window, **options)
    assert wide.options["window"] == window
    assert same(wide, wv.train(baskets, context="sentence", **options))
    counts = [wv.cooccurrences(baskets, window=each).cells.values for each in (window, 16)]
    assert np.array_equal(*counts)
    with pytest.raises(ValueError, match=f"window={window} pairs every token.* one of 12,000"):
        wv.train([["a", "b"] * 6000], window=window)
