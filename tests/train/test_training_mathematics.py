"""Word2vec's worked values, its windows and losses, and the watch for divergence."""

import math

import numpy as np
import pytest
import wordvec_rs as wv
from topics import PLAIN, options_for, purity, topic_ids, topic_lines

FOX = ["the quick brown fox jumps"]
WHOLE_WINDOWS = PLAIN | {"shrink_windows": False, "epochs": 1}
CORPUS = wv.Corpus(topic_lines(1000))
LOSSES = ["negative", "hierarchical", "softmax", ("negative", "hierarchical")]


def predictions(corpus, **options):
    return wv.train(corpus, **WHOLE_WINDOWS | options).report.details["predictions"][0]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"window": 2}, 14),
        ({"window": 2, "method": "cbow"}, 5),
        ({"window": 2, "context": "left"}, 7),
        ({"window": 2, "context": "right", "method": "cbow"}, 4),
        ({"window": None, "shrink_windows": None, "context": "sentence"}, 20),
    ],
)
def test_the_fox_gives_so_many_predictions(options, expected):
    assert predictions(FOX, **options) == expected


@pytest.mark.parametrize("subwords", [None, (2, 3)])
def test_windows_in_the_hundreds_span_chunks_and_stop_at_sentences(subwords):
    lines, window = topic_lines(2, length=5000), 300
    pairs = 2 * (2 * 5000 * window - window * (window + 1))
    options = {"window": window, "subwords": subwords, "learning_rate": 0.002}
    assert predictions(lines, **options) == pairs


def test_a_shrunk_window_has_half_the_radius_on_average():
    ids = topic_ids(1, length=50_000)
    assert predictions(ids, window=9, shrink_windows=True) == pytest.approx(50_000 * 10, rel=0.01)


@pytest.mark.parametrize(("context", "expected"), [("left", "a"), ("right", "c")])
def test_a_one_sided_context_is_what_skipgram_predicts(context, expected):
    model = wv.train(["a b c"] * 1000, context=context, loss="softmax", **PLAIN)
    assert model.predict(["b"], k=1)[0].word == expected


@pytest.mark.parametrize(("context", "expected"), [("left", "c"), ("right", "a")])
def test_a_one_sided_context_is_what_cbow_predicts_from(context, expected):
    options = options_for("cbow", context=context, loss="softmax", window=1)
    assert wv.train(["a b c"] * 1000, **options).predict(["b"], k=1)[0].word == expected


@pytest.mark.parametrize("workers", [1, 2, 8])
@pytest.mark.parametrize(
    ("options", "decisions"),
    [
        ({"negative": 5}, 6),
        ({"negative": 19, "method": "cbow"}, 20),
        ({"loss": "hierarchical"}, 4),
        ({"loss": "softmax"}, 4),
        ({"loss": ("hierarchical", "negative"), "negative": 2}, 7),
    ],
)
def test_zero_output_rows_cost_ln_2_a_decision(workers, options, decisions):
    sixteen_words = np.tile(np.arange(16), (20_000, 1))
    still = PLAIN | {"learning_rate": 1e-20, "epochs": 1, "window": 1, "workers": workers}
    [loss] = wv.train(sixteen_words, **still | options).report.loss
    assert loss == pytest.approx(decisions * math.log(2), rel=1e-4)


def test_subsampling_keeps_the_share_that_the_tools_do():
    ids = np.tile([0] * 9 + [1], (20_000, 1))
    kept = sum(f * min(1, math.sqrt(0.01 / f) + 0.01 / f) for f in (0.9, 0.1))
    report = wv.train(ids, **PLAIN | {"sample": 0.01}).report
    assert report.tokens_trained == pytest.approx(2 * ids.size * kept, rel=0.02)


def random_pairs(words=6, count=30_000):
    """Sentences of two words, and how often each word stands beside each."""
    random = np.random.default_rng(0)
    odds = random.uniform(1, 6, (words, words)) * np.arange(1, words + 1)
    cells = random.choice(words**2, count, p=(odds / odds.sum()).ravel())
    counts = np.bincount(cells).reshape(words, words)
    return np.stack(np.divmod(cells, words), axis=1), counts + counts.T


@pytest.mark.parametrize("loss", ["hierarchical", "softmax"])
def test_probabilities_sum_to_one_and_match_the_corpus(loss):
    pairs, counts = random_pairs()
    model = wv.train(pairs, loss=loss, workers=1, **PLAIN | {"epochs": 5})
    for word, row in enumerate(counts):
        predicted = dict(model.predict([word], k=6))
        assert sum(predicted.values()) == pytest.approx(1)
        assert [predicted[other] for other in range(6)] == pytest.approx(row / row.sum(), abs=0.02)


@pytest.mark.parametrize("exponent", [1, 0.75, 0, -0.5])
def test_negative_sampling_tends_to_shifted_pmi(exponent):
    """With the exponent 1 the noise is the corpus's own, and the target is PMI - log k."""
    pairs, counts = random_pairs()
    options = PLAIN | {"epochs": 15, "dim": 16, "negative": 5, "min_learning_rate": 0}
    model = wv.train(pairs, ns_exponent=exponent, workers=1, **options)
    totals = counts.sum(axis=1)
    noise = totals**exponent / (totals**exponent).sum()
    target = np.log(counts / totals[:, None] / noise / 5)[np.ix_(model.words, model.words)]
    assert np.abs(model.vectors @ model.context_vectors.T - target).mean() < 0.05


def test_two_groups_separate_in_two_dimensions():
    random = np.random.default_rng(0)
    ids = 4 * random.integers(2, size=(2000, 1)) + random.integers(4, size=(2000, 6))
    model = wv.train(ids, **PLAIN | {"dim": 2})
    assert [model.most_similar(word, k=1)[0].word // 4 for word in range(8)] == [0] * 4 + [1] * 4


@pytest.mark.parametrize("loss", LOSSES, ids=str)
@pytest.mark.parametrize("method", ["skipgram", "cbow", "fasttext"])
def test_every_method_and_loss_finds_the_topics_at_four_times_the_usual_rate(method, loss):
    model = wv.train(CORPUS, **options_for(method, loss=loss, learning_rate=0.1))
    assert purity(model) > 0.95
    assert model.report.loss[1] < model.report.loss[0]
    assert (model.context_vectors is not None) == (loss != "hierarchical")
    assert (model._arrays.word2vec.tree is not None) == ("hierarchical" in loss)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "cbow", "cbow_mean": False},
        {"method": "cbow", "subwords": (3, 4), "buckets": 5000, "epochs": 5},
        {"context": "sentence", "window": None},
        {"negative": 40, "dim": 131, "learning_rate": 0.01},
    ],
    ids=str,
)
def test_less_usual_runs_find_them_too(options):
    assert purity(wv.train(CORPUS, **PLAIN | options)) > 0.95


@pytest.mark.parametrize("rate", [1.0, 10.0, 100.0, 1e30])
@pytest.mark.parametrize(
    ("method", "loss"),
    [*(("skipgram", loss) for loss in LOSSES), ("cbow", None), ("fasttext", None), ("glove", None)],
    ids=str,
)
def test_a_rate_too_high_is_named_and_nothing_is_saved(tmp_path, method, loss, rate):
    options = options_for(method, loss=loss, learning_rate=rate, dim=32)
    with pytest.raises(FloatingPointError) as raised:
        wv.train(CORPUS, checkpoint=tmp_path, **options)
    assert f"learning_rate={rate}" in str(raised.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["skipgram", "cbow", "fasttext", "glove"])
@pytest.mark.parametrize("corpus", [["a b"], ["a b " * 50_000], FOX * 3], ids=range(3))
def test_odd_corpora_are_not_mistaken_for_divergence(method, corpus):
    model = wv.train(corpus, **options_for(method))
    assert 0 < np.abs(model.vectors).max() < 100


def test_wide_cbow_windows_are_stable_at_a_high_rate():
    """The windows of a batch share most of their inputs, which must not overshoot."""
    ids = topic_ids(2000, topics=100, length=30)
    model = wv.train(ids, **PLAIN | {"method": "cbow", "window": 15, "learning_rate": 0.1})
    assert purity(model) > 0.95


@pytest.mark.parametrize("method", ["fasttext", "cbow"])
def test_a_word_that_repeats_itself_does_not_derail_a_batch(method):
    lines = topic_lines(2000)
    lines[::100] = ["ax " * 200] * 20
    model = wv.train([line.split() for line in lines], **options_for(method, learning_rate=0.1))
    assert purity(model, [word for word in model.words if word != "ax"]) > 0.95
