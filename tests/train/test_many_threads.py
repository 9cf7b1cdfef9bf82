"""Many lock-free threads, all in mid-chunk at once, learn what one thread does.

Real threads on a few cores finish whole chunks in one time slice, and hide the fault. Here the
workers take a batch each in turn, on one real thread, which can also be repeated.
"""

import numpy as np
import pytest
import wordvec_rs as wv
from wordvec_rs._train.settings import SgdSettings

GROUP = 20
OPTIONS = {"dim": 16, "epochs": 1, "sample": 0, "window": 3, "progress": False}


@pytest.fixture(autouse=True)
def workers_take_turns(monkeypatch):
    settings = SgdSettings.of
    monkeypatch.setattr(SgdSettings, "of", lambda *args: settings(*args)._replace(in_turn=True))


def sessions(tokens, items, own_share, popularity=0.0):
    """Sessions of 20, in which `own_share` of the items come from one planted group."""
    random, shape = np.random.default_rng(0), (tokens // 20, 20)
    chances = 1 / np.arange(1, items + 1) ** popularity
    groups = random.integers(items // GROUP, size=(shape[0], 1))
    own = groups * GROUP + random.integers(GROUP, size=shape)
    others = random.choice(items, shape, p=chances / chances.sum())
    return wv.Corpus(np.where(random.random(shape) < own_share, own, others))


def purity(model):
    """The share of each item's nine nearest neighbours that are in its group."""
    groups, vectors = np.array(list(model.words)) // GROUP, model.unit_vectors()
    nearest = np.argpartition(-vectors @ vectors.T, 10, axis=1)[:, :10]
    return ((groups[nearest] == groups[:, None]).sum(axis=1).mean() - 1) / 9


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
def test_a_small_catalogue_keeps_its_groups(method):
    corpus = sessions(2_200_000, 500, 0.17)
    model = wv.train(corpus, method=method, workers=64, **OPTIONS | {"window": 5})
    assert 8 <= model.report.details["threads"] < 64
    assert purity(model) > 0.95


@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
def test_local_and_shared_rows_train_together(loss):
    corpus = sessions(1_000_000, 2000, 0.5, popularity=1.0)
    one, many = (
        wv.train(corpus, method="cbow", loss=loss, workers=workers, **OPTIONS) for workers in (1, 8)
    )
    details = many.report.details
    assert details["threads"] == 8
    assert 0 < details["private_rows"] < 1000
    assert details["shared_hot_writes_per_token"] < details["hot_writes_per_token"] / 2
    assert not np.array_equal(one.vectors, many.vectors)
    assert many.report.loss[-1] < 1.01 * one.report.loss[-1]
    assert purity(many) > purity(one) - 0.02 > 0.5


@pytest.mark.parametrize("method", ["fasttext", "cbow"])
def test_subwords_that_every_thread_writes_stay_stable(method):
    random = np.random.default_rng(0)
    groups = random.integers(25, size=(20_000, 1))
    keys = np.array([f"catalogue-item-{item:03}" for item in random.permutation(500)])
    corpus = wv.Corpus(keys[groups * GROUP + random.integers(GROUP, size=(20_000, 20))].tolist())
    options = OPTIONS | {"method": method, "subwords": (3, 6)}
    one, many = (wv.train(corpus, workers=workers, **options) for workers in (1, 8))
    assert many.report.details["threads"] == 8
    # A run's own loss is taken on each thread's stale copies, and mostly before it has learned.
    assert many.report.loss[-1] < 1.15 * one.report.loss[-1]
    # What was learned shows in a further pass that moves nothing.
    still = options | {"workers": 1, "learning_rate": 1e-20, "min_learning_rate": 0}
    sample = corpus.select(range(4000))
    [alone], [together] = (wv.train(sample, init=each, **still).report.loss for each in (one, many))
    assert together < 1.05 * alone
    assert purity(wv.Embeddings(range(500), many[keys.tolist()])) > 0.95


@pytest.mark.parametrize("deterministic", [False, True])
def test_threads_follow_the_work(deterministic):
    ids = np.random.default_rng(0).integers(5000, size=(4_000_000 // 20, 20), dtype=np.int32)
    options = OPTIONS | {"epochs": 0, "workers": 128, "deterministic": deterministic}
    assert wv.train(ids, **options).report.details["threads"] >= 32
    # The threads that are not used take no memory.
    small = wv.train(ids[:20_000], **options | {"dim": 100, "memory": "40MB"})
    assert small.report.details["threads"] <= 8
