import threading

import numpy as np
import pytest
import wordvec_rs as wv
from generated_documents import corpus_of, generate
from scipy import stats
from wordvec_rs._statistics.bootstrap_result import half_width

SMALL = {"dim": 8, "epochs": 1, "min_count": 1, "workers": 1}


def sample(seed, documents=60):
    return corpus_of(*generate(np.full(documents, 5), seed, words_per_topic=3))


def cosines(model):
    """Between the leading words of the eight topics, which depend on the documents drawn."""
    return model.similarity_matrix([f"t{topic}w0" for topic in range(8)])[np.triu_indices(8, 1)]


def test_intervals_cover_the_generators_value_at_their_stated_rate():
    options = {"method": "svd", "dim": 8, "workers": 1}
    truth = np.mean([cosines(wv.train(sample(seed), **options)) for seed in range(100, 130)], 0)
    covered = []
    for seed in range(10):
        low, high = wv.bootstrap(sample(seed), cosines, 7, confidence=0.9, **options).interval
        covered.append((low <= truth) & (truth <= high))
    assert 0.84 < np.mean(covered) < 0.96


def test_runs_equal_training_on_those_documents_whatever_the_threads():
    texts = [f"d{n} common words here" for n in range(30)]
    seen = []

    def statistic(model):
        assert threading.current_thread() is threading.main_thread()
        seen.append([model.count(f"d{n}") if f"d{n}" in model else 0 for n in range(30)])
        return model.similarity("common", "here")

    result = wv.bootstrap(iter(texts), statistic, runs=6, seed=3, **SMALL)
    assert seen[0] == [1] * 30 and {sum(each) for each in seen} == {30}
    assert len({tuple(each) for each in seen}) == 7
    assert result.estimate == wv.train(texts, seed=3, **SMALL).similarity("common", "here")
    assert result.standard_error == pytest.approx(np.std(result.samples, ddof=1))
    margin = stats.t.ppf(0.975, 1 / (1 / 29 + 1 / 5)) * np.sqrt(30 / 29) * result.standard_error
    assert result.interval[1] - result.estimate == pytest.approx(margin)
    again = wv.bootstrap(texts, statistic, runs=6, seed=3, **SMALL | {"workers": 3})
    np.testing.assert_array_equal(again.samples, result.samples)

    seen.clear()
    few = wv.bootstrap(texts, statistic, runs=3, units=np.arange(30) % 10, **SMALL)
    assert few.interval[1] - few.estimate == pytest.approx(
        half_width(0.95, 10, 3, 3) * few.standard_error
    )
    assert all(each[:10] == each[10:20] == each[20:] for each in seen) and seen[1] != seen[0]


@pytest.mark.parametrize(("units", "runs"), [(2, 50), (3, 50), (5, 50), (10, 10), (30, 50)])
def test_a_mean_of_few_units_is_covered_at_the_stated_rate(units, runs):
    random = np.random.default_rng(0)
    data = random.normal(size=(2000, units))
    draws = random.multinomial(units, np.full(units, 1 / units), (2000, runs))
    errors = np.einsum("tru,tu->tr", draws, data / units).std(axis=1, ddof=1)
    covered = abs(data.mean(axis=1)) < half_width(0.95, units, runs, runs) * errors
    assert 0.935 < covered.mean() < 0.965


def test_runs_without_a_value_count_as_misses():
    assert half_width(0.9, 30, 50, 48) == pytest.approx(half_width(0.9375, 30, 48, 48))
    assert np.isnan(half_width(0.9, 30, 50, 45))


def test_a_missing_word_is_reported():
    texts = ["rare b c d e"] + ["a b c d e"] * 29
    lacking = wv.bootstrap(texts, lambda model: "rare" not in model, 20, **SMALL).samples == 1
    for statistic in (
        lambda model: model.similarity("rare", "b"),
        lambda model: wv.weat(model, "rare", "b", "c", "d"),
        lambda model: model.axis("c", "d").project("rare"),
        lambda model: dict(zip(model.words, model.counts, strict=True))["rare"],
    ):
        with pytest.warns(UserWarning, match=rf"lack a word: rare \({lacking.sum()}\)"):
            result = wv.bootstrap(texts, statistic, 20, neighbors="rare", k=9, **SMALL)
        assert result.missing == {"rare": lacking.sum()}
        assert np.isnan(result.samples).ravel().tolist() == lacking.tolist()
        assert np.isfinite(result.standard_error).all() and np.isnan(result.interval).all()
        assert result.to_pandas()["runs"].tolist() == [20 - lacking.sum()]
        assert {each.share for each in result.neighbors["rare"]} == {1}


def test_a_missing_word_is_known_in_any_case():
    texts, options = ["Rare b c d e"] + ["a b c d e"] * 29, SMALL | {"lowercase": True}
    with pytest.warns(UserWarning, match="lack a word"):
        result = wv.bootstrap(texts, lambda m: m["RARE"][0], 10, neighbors="Rare", **options)
    assert result.missing == {"rare": np.isnan(result.samples).sum()}


def test_neighbours_recur_as_often_as_counted():
    lists = []
    result = wv.bootstrap(
        sample(0),
        lambda model: lists.append(found := model.most_similar("t0w0", k=4)) or found,
        8,
        neighbors=["t0w0"],
        k=4,
        **SMALL,
    )
    assert result.neighbors["t0w0"] == result.neighbors["statistic"]
    assert {each.word for each in result.neighbors["t0w0"]} == {w for n in lists for w in n.words}
    for word, share, rank in result.neighbors["t0w0"]:
        assert share == np.mean([word in each.words for each in lists[1:]])
        assert rank == (lists[0].words.index(word) + 1 if word in lists[0].words else None)
    assert list(result.to_pandas()) == ["query", "word", "share", "rank"]


def test_named_statistics():
    def statistic(model):
        test = wv.weat(model, "t0w0", "t1w0", ["t0w1", "t0w2"], ["t1w1", "t1w2"], resamples=1)
        return {"test": test, "on": model.axis("t0w1", "t1w1").project(["t2w0", "t3w0"])}

    result = wv.bootstrap(sample(0), statistic, 3, **SMALL)
    assert result.labels == ["test", "on t2w0", "on t3w0"] and result.samples.shape == (3, 3)
    assert result.estimate[0] == statistic(result.model)["test"].effect_size
    matrix = wv.bootstrap(sample(0), lambda model: model[["t0w0", "t1w0"]], 3, **SMALL)
    assert matrix.samples.shape == (3, 2, 8) and matrix.interval[0].shape == (2, 8)
    assert len(matrix.to_pandas()) == 16 and "95% intervals" in repr(matrix)


def test_a_cluster_gives_the_same_samples():
    from distributed import Client

    options = {"processes": False, "n_workers": 2, "dashboard_address": None, "host": "127.0.0.1"}
    with Client(**options, threads_per_worker=1, protocol="tcp") as client:
        remote = wv.bootstrap(sample(0), lambda model: model["t0w0"], 4, cluster=client, **SMALL)
    local = wv.bootstrap(sample(0), lambda model: model["t0w0"], 4, **SMALL)
    np.testing.assert_array_equal(remote.samples, local.samples)
    np.testing.assert_array_equal(remote.model.vectors, local.model.vectors)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"statistic": None}, TypeError, "function of a model"),
        ({"statistic": lambda model: "text"}, TypeError, "must return a number"),
        ({"statistic": lambda model: model["nowhere"]}, KeyError, "nowhere"),
        ({"statistic": lambda model: model.vectors}, ValueError, "vocabulary differs"),
        ({"runs": 1}, ValueError, "at least 2"),
        ({"confidence": 95}, ValueError, "between 0 and 1"),
        ({"units": [0] * 30}, ValueError, "one unit"),
        ({"checkpoint": "state"}, ValueError, "for one run"),
        ({"output": "model"}, ValueError, "train alone"),
        ({"cluster": "address"}, TypeError, "Dask client"),
        ({"epoch": 3}, TypeError, "write epochs="),
    ],
)
def test_bad_input(changes, error, message):
    texts = [f"d{n} a b" for n in range(30)]
    with pytest.raises(error, match=message):
        wv.bootstrap(texts, **{"statistic": len, "runs": 2, **SMALL, **changes})
