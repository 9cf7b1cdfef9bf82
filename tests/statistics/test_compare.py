import tracemalloc
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
import wordvec_rs as wv
from generated_documents import (
    WORDS,
    WORDS_PER_TOPIC,
    corpus_of,
    generate,
    token_lists,
    topic_model,
)
from scipy import stats
from wordvec_rs._statistics import permutation
from wordvec_rs._utils.inference import q_values, t_critical

MODEL = topic_model()
LENGTHS = np.random.default_rng(0).geometric(1 / 5, 1600)


@pytest.fixture(scope="module")
def corpus():
    return corpus_of(*generate(LENGTHS, seed=1))


def labels(share, seed=0):
    return np.random.default_rng(seed).permutation(len(LENGTHS)) < share * len(LENGTHS)


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_shuffled_labels_give_five_percent_and_no_distance(corpus, share):
    options = {"model": MODEL, "permutations": 99, "min_count": 2, "k": 1}
    frame = pd.concat(
        wv.compare(corpus, labels(share, seed), **options).to_pandas() for seed in range(2)
    )
    uses = frame["count_True"] + frame["count_False"]
    for half in (frame[uses < uses.median()], frame[uses >= uses.median()]):
        assert 0.03 < (half["p_value"] <= 0.05).mean() < 0.07
        assert abs(half["distance"].mean()) < 3 * half["distance"].sem()


def test_a_smaller_and_noisier_group_is_no_difference():
    """Its documents have one use each and the other's have nine, but the means are the same."""
    random, sizes = np.random.default_rng(0), np.array([12, 100])
    weights = np.repeat([1.0, 3.0], sizes)
    hits = []
    for _ in range(400):
        vectors = (random.normal(size=(112, 8)) / weights[:, None] / 4).astype(np.float32)
        hits.append(permutation.count_as_extreme(vectors, weights, sizes, 99, random))
    assert 0.02 < np.mean(np.array(hits) < 5) < 0.08


def test_a_word_merged_with_another_in_one_group_is_found():
    ids, document = generate(LENGTHS, seed=2)
    second = labels(0.5)[document, None] & np.ones_like(ids, bool)
    random, merged = np.random.default_rng(0), {}

    def keep(word, side, uses):
        places = random.permutation(np.flatnonzero((ids == word) & side))
        assert len(places) >= uses
        ids.flat[places[uses:]] = word // WORDS_PER_TOPIC * WORDS_PER_TOPIC
        return places[:uses]

    for topic in range(4):
        for rank in range(3, 13):
            word, other = (WORDS_PER_TOPIC * each + rank for each in (topic, topic + 4))
            keep(word, ~second, 50), keep(word, second, 25)
            ids.flat[keep(other, second, 25)] = word
            merged[WORDS[word]] = f"t{topic + 4}"
    result = wv.compare(corpus_of(ids, document), labels(0.5), merged, model=MODEL)
    assert {tuple(each.counts) for each in result} == {(50, 50)}
    assert np.mean([each.p_value < 0.05 for each in result]) >= 0.9
    best = result.words[0]
    assert result[best].neighbors[False].words[0][:2] == best[:2]
    assert result.usage(best, True).count == 50


def test_one_changed_word_in_a_scan_gets_a_small_q():
    ids, document = generate(LENGTHS, seed=3, words_per_topic=20)
    ids[(ids == 3 * WORDS_PER_TOPIC + 15) & labels(0.5)[document, None]] = 15
    corpus = corpus_of(ids, document)
    result = wv.compare(corpus, labels(0.5), model=MODEL)
    first = result["t0w15"]
    assert result.words[0] == "t0w15" and first.q_value <= 0.02 and first.permutations > 1000
    assert first.neighbors[True].words[0].startswith("t3")
    assert np.median(result.to_columns()["permutations"]) == 1000
    fixed = wv.compare(corpus, labels(0.5), "t0w15", model=MODEL, permutations=50)["t0w15"]
    assert (fixed.p_value, fixed.distance) == (1 / 51, first.distance)


def test_distances_equal_their_plain_twin(corpus):
    groups = np.arange(corpus.documents) % 3
    result = wv.compare(corpus, groups, ["t2w70"], model=MODEL, window=3, permutations=1)
    uses = {}
    for document, tokens in enumerate(token_lists(corpus)):
        for at in (at for at, token in enumerate(tokens) if token == "t2w70"):
            around = tokens[max(0, at - 3) : at] + tokens[at + 1 : at + 4]
            vector = MODEL[around].mean(axis=0) @ result.context.matrix
            uses.setdefault(document, []).append(vector / np.linalg.norm(vector))
    rows = [np.array([np.mean(v, 0) for d, v in uses.items() if d % 3 == g]) for g in range(3)]

    def within(x):  # the mean product of two different documents
        return np.mean([a @ b for a, b in combinations(x, 2)])

    pairs = [within(x) + within(y) - 2 * (x @ y.T).mean() for x, y in combinations(rows, 2)]
    one = result["t2w70"]
    assert one.distances[np.triu_indices(3, 1)] == pytest.approx(pairs, abs=1e-5)
    assert one.distance == pytest.approx(np.mean(pairs), abs=1e-5)
    assert one.documents.tolist() == list(map(len, rows))
    assert one.counts.sum() == corpus.count("t2w70")


@pytest.mark.parametrize("sizes", [(3, 4), (2, 2, 3)])
def test_p_equals_that_of_every_regrouping(sizes):
    random = np.random.default_rng(4)
    vectors, weights = random.normal(size=(7, 3)).astype(np.float32), random.uniform(1, 3, 7)
    x = vectors - np.average(vectors, axis=0, weights=weights)

    def statistic(groups):
        between = expected = 0
        for w, rows in ((weights[groups == g], x[groups == g]) for g in range(len(sizes))):
            between += w.sum() * np.sum(np.average(rows, axis=0, weights=w) ** 2)
            variance = w**2 @ np.sum(rows**2, axis=1) / w.sum() ** 2
            expected += w.sum() * (1 - w.sum() / weights.sum()) * variance
        return between / expected

    observed = np.repeat(np.arange(len(sizes)), sizes)
    every = [np.array(each) for each in set(permutations(observed.tolist()))]
    exact = np.mean([statistic(each) >= statistic(observed) - 1e-9 for each in every])
    hits = permutation.count_as_extreme(vectors, weights, np.array(sizes), 40_000, random)
    assert hits / 40_000 == pytest.approx(exact, abs=0.01)


def test_memory_does_not_grow_with_permutations():
    random = np.random.default_rng(0)
    vectors, peaks = random.normal(size=(300, 8)).astype(np.float32), []
    for draws in (2_000, 40_000):
        tracemalloc.start()
        permutation.count_as_extreme(vectors, np.ones(300), np.array([100, 200]), draws, random)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_units_stop_copies_from_counting_as_evidence():
    original = corpus_of(*generate(LENGTHS[:150], seed=5, words_per_topic=6))
    authors = np.repeat(np.arange(150), 4)
    arguments = original.select(authors), authors % 2
    naive = wv.compare(*arguments, model=MODEL, permutations=99).to_pandas()
    pooled = wv.compare(*arguments, units=authors, model=MODEL, permutations=99).to_pandas()
    assert (naive["p_value"] < 0.05).mean() > 0.5 > 0.15 > (pooled["p_value"] < 0.05).mean()


TEXTS = [
    "The river bank was muddy.",
    "A Bank of the river.",
    "",
    "Money in the bank, my money.",
] * 4
READING = {"tokenize": "words", "lowercase": True, "dim": 4, "epochs": 1, "workers": 1}


def test_raw_text_labels_and_phrases():
    eras = pd.Categorical(["old", "old", None, "new"] * 4, ["old", "unused", "new"])
    with pytest.warns(UserWarning, match="no test.*: the bank"):
        result = wv.compare(TEXTS, pd.Series(eras), ["Bank", "the bank"], **READING)
    assert result.groups == ["old", "new"]
    frame = result.to_pandas().set_index("word")
    assert frame.loc["Bank", ["count_old", "count_new"]].tolist() == [8, 4]
    assert frame.loc["the bank", ["count_old", "count_new"]].tolist() == [0, 4]
    assert np.isnan(frame.loc["the bank", "p_value"]) and result.words[-1] == "the bank"
    assert frame.loc["Bank", "q_value"] == frame.loc["Bank", "p_value"]
    assert "Bank" in repr(result) and "old" in repr(result["Bank"])


@pytest.mark.parametrize(("header", "text", "year"), [("year,text\n", "text", "year"), ("", 1, 0)])
def test_labels_from_a_table(tmp_path, header, text, year):
    years = ["9.0", "10", "NA", "", " 9", "10.0"] * 2
    (path := tmp_path / "posts.csv").write_text(header + "".join(f"{y},a b c\n" for y in years))
    result = wv.compare(path, year, "b", field=text, **READING)
    assert result.groups == [9, 10] and result["b"].documents.tolist() == [4, 4]


def test_a_words_figures_do_not_depend_on_the_others(corpus):
    groups = np.where(labels(0.2), np.nan, np.arange(corpus.documents) % 3)
    options = {"model": MODEL, "permutations": 200, "order": [2, 0]}
    alone = wv.compare(corpus, groups, "t1w5", **options)
    among = wv.compare(corpus, groups, ["t0w0", "t1w5"], **options)
    assert alone.groups == [2, 0]
    assert alone["t1w5"].p_value == among["t1w5"].p_value
    assert alone["t1w5"].counts.tolist() == [
        corpus.select(groups == g).count("t1w5") for g in (2, 0)
    ]


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"groups": "ab" * 8}, TypeError, "a label for each document"),
        ({"groups": [0, 1]}, ValueError, "2 labels, and the corpus has 16 documents"),
        ({"groups": [0] * 16}, ValueError, "needs two groups"),
        ({"groups": range(16)}, ValueError, "nothing to permute"),
        ({"groups": [1, "1"] * 8}, ValueError, "print alike"),
        ({"order": [0, 7]}, ValueError, "order names 7"),
        ({"units": [0] * 16}, ValueError, "several groups"),
        ({"words": ["bnak"]}, KeyError, "did you mean 'bank'"),
        ({"words": []}, ValueError, "words is empty"),
        ({"words": None}, ValueError, "no word has 20 uses"),
        ({"permutations": 0}, ValueError, "at least 1"),
        ({"model": MODEL}, ValueError, "already trained"),
        ({"output": "model"}, ValueError, "train alone"),
        ({"vector_size": 3}, TypeError, "write dim="),
    ],
)
def test_bad_input(changes, error, message):
    with pytest.raises(error, match=message):
        wv.compare(TEXTS, **{"groups": [0, 1] * 8, "words": "bank", **READING, **changes})


def test_t_and_q_equal_scipys():
    assert np.isnan(t_critical(0.95, 0))
    for freedom in (0.5, 1, 2, 7.3, 49, 100_000, 10**9):
        for confidence in (0.5, 0.95, 0.999):
            expected = stats.t.ppf((1 + confidence) / 2, freedom)
            assert t_critical(confidence, freedom) == pytest.approx(expected, rel=1e-5)
    p = np.random.default_rng(0).random(50) ** 3
    adjusted = q_values(np.r_[np.nan, p])
    assert np.isnan(adjusted[0]) and adjusted[1:] == pytest.approx(stats.false_discovery_control(p))
