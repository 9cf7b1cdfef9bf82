"""The defaults that sessions and walks bring, `recommend`, and the baselines beside it."""

import csv
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import wordvec_rs as wv
from numpy.testing import assert_allclose, assert_array_equal
from wordvec_rs._items.baselines import Baselines
from wordvec_rs._query.recommendation import Histories
from wordvec_rs._train.settings import SgdSettings
from wordvec_rs.cli import main

QUICK = {"dim": 16, "workers": 1}
AISLE = 20


def log(users=1500, aisles=10, events=6, seed=0):
    """A user keeps to one aisle, where the first items are the most popular."""
    random, chances = np.random.default_rng(seed), 1 / np.arange(1, AISLE + 1)
    user = np.arange(users).repeat(events)
    item = AISLE * (user % aisles) + random.choice(AISLE, len(user), p=chances / chances.sum())
    return pd.DataFrame({"user": user, "item": item, "plays": random.integers(1, 9, len(user))})


def sessions(events, **options):
    return wv.sessions(events, by="user", item="item", **options)


@pytest.fixture(scope="module")
def model():
    return wv.train(sessions(log()), **QUICK)


def test_a_corpus_brings_its_preset_even_from_a_file(tmp_path):
    for corpus, preset in (sessions(log(50)), "items"), (wv.walks([(0, 1), (1, 2)]), "graph"):
        corpus.save(tmp_path / "corpus")
        for source in corpus, wv.Corpus.load(tmp_path / "corpus"):
            model = wv.train(source, dim=2, workers=1)
            assert (model.options["preset"], len(model)) == (preset, corpus.distinct)


def test_the_stored_corpus_and_model_of_version_4_open():
    data = Path(__file__).parents[1] / "data"
    corpus = wv.Corpus.load(data / "corpus-4.safetensors")
    assert (list(corpus), corpus.weights.tolist()) == ([[1, 2], [2, 3]], [5, 1, 2, 2])
    assert wv.train(corpus, dim=2).options["preset"] == "items"
    found = wv.load(data / "model-v4.safetensors").recommend([[1]], k=2)
    assert found.words == [[2, 3]]


def test_items_that_are_seen_twice_are_learned():
    """Each session is a group of four, and each group has two sessions."""
    random = np.random.default_rng(0)
    items = np.concatenate([random.permuted(np.arange(8000).reshape(-1, 4), axis=1) for _ in "ab"])
    model = wv.train(items, preset="items", dim=32, workers=1)
    found = np.array(model.nearest(range(400), k=3).words)
    assert np.mean(found // 4 == np.arange(400)[:, None] // 4) > 0.95


def test_a_best_seller_is_not_surrounded_by_what_was_sold_once():
    events = log()
    once = events[::15].assign(item=lambda rows: 1000 + rows.index)
    corpus = sessions(pd.concat([events, once]).sort_index())
    models = (wv.train(corpus, **QUICK, long_tail=cares) for cares in (True, False))
    found = (np.array(model.nearest(range(0, 200, AISLE)).words) >= 1000 for model in models)
    with_care, without = map(np.mean, found)
    assert with_care < 0.1 < 0.3 < without


def test_it_recommends_from_the_aisle(model):
    found = model.recommend([[0, 1], [25, 41], {61: 2.0, 62: 1.0}], k=5)
    assert [{item // AISLE for item in own} for own in found.words] == [{0}, {2}, {3}]
    assert 0 in found.words[0] and 1 not in found.words[0]
    assert not {0, 1} & set(model.recommend([[0, 1]], ordered=False).words[0])
    assert not found.fallback.any()


def test_a_history_with_no_known_item_gets_popular_ones(model):
    found = model.recommend([[], [99999], [3]], k=4)
    assert found.fallback.tolist() == [True, True, False]
    assert_array_equal(model.counts[found.rows[:2]], [model.counts[:4]] * 2)
    assert found.to_pandas()["fallback"].sum() == 8


def test_among_and_exclude(model):
    found = model.recommend([[0], [0]], k=5, among=[1, 2, 3], exclude=[[1], [2, 3]])
    assert list(map(sorted, found.words)) == [[2, 3], [1]]


def test_a_weight_decides_between_two_aisles(model):
    found = model.recommend([{1: 500, 21: 1}, {1: 1, 21: 500}], k=1, ordered=False)
    assert [item // AISLE for (item,) in found.words] == [0, 1]


@pytest.mark.parametrize("ordered", [True, False])
def test_scores_are_products_of_the_vectors_for_an_index(model, ordered):
    histories = [[0, 5, 7], [44]]
    found = model.recommend(histories, ordered=ordered)
    products = model.query_vectors(histories, ordered=ordered) @ model.item_vectors().T
    assert_allclose(found.scores, np.take_along_axis(products, found.rows, 1), atol=1e-5)


def test_it_survives_every_smaller_form(model, tmp_path):
    histories = [[item] for item in range(0, 200, 7)]
    expected = model.recommend(histories, ordered=False)
    model.slim().save(tmp_path / "slim")
    model.quantize().save(tmp_path / "int8")
    for exact in wv.load(tmp_path / "slim"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(exact.recommend(histories, ordered=False).scores, expected.scores)
    found = wv.load(tmp_path / "int8").recommend(histories, ordered=False)
    assert_allclose(found.scores, expected.scores, rtol=0.03)


@pytest.mark.parametrize(
    ("histories", "message"), [([1, 2], "each history"), ([[(1, -2)]], "weight"), ("a", "list")]
)
def test_what_is_no_history_is_refused(model, histories, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.recommend(histories)


def test_an_update_places_new_items_that_are_rare(model):
    night = pd.DataFrame({"user": np.arange(10).repeat(4), "item": 0})
    night["item"] = AISLE * night.user + np.tile([0, 1, 1000, 2], 10)
    updated = wv.train(sessions(night), init=model, workers=1)
    found = updated.recommend([[1000 + AISLE * aisle] for aisle in range(10)], k=1).words
    assert [item // AISLE for (item,) in found] == list(range(10))


def test_many_threads_recommend_as_well_as_one(monkeypatch):
    of = SgdSettings.of
    monkeypatch.setattr(SgdSettings, "of", lambda *given: of(*given)._replace(in_turn=True))
    whole = sessions(log(55_000, aisles=100))
    models = [wv.train(wv.hold_out(whole), dim=16, epochs=1, workers=n) for n in (1, 64)]
    cases = [session for session, _ in zip(whole, range(2000), strict=False)]
    found = (model.recommend([case[:-1] for case in cases]).words for model in models)
    one, many = (
        np.mean([c[-1] in top for c, top in zip(cases, own, strict=True)]) for own in found
    )
    assert models[1].report.details["threads"] >= 8
    assert many > one - 0.01 > 0.5


@pytest.mark.parametrize("users", [12, 80])
def test_the_baselines_are_their_formulas(users):
    """With fewer users than items, EASE takes the other inverse."""
    train = sessions(log(users, aisles=2))
    keys, size = train.vocabulary, train.distinct
    matrix = np.array([np.isin(train.words, session) for session in train], float)
    gram, baselines = matrix.T @ matrix, Baselines(train, keys, ordered=False)
    each_item = Histories(np.arange(size), np.ones(size), np.arange(size + 1))
    cosines = gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
    assert_allclose(baselines.item_knn()(each_item), cosines - np.eye(size), atol=1e-5)
    inverse = np.linalg.inv(gram + 20 * np.sqrt(gram.diagonal().mean()) * np.eye(size))
    ease = np.eye(size) - inverse / inverse.diagonal()
    assert_allclose(baselines.ease()(each_item), ease.T, atol=1e-5)


def test_whole_histories_with_weights_are_scored_beside_the_baselines():
    whole = sessions(log(600, events=15), weight="plays")
    train = wv.hold_out(whole, task="history")
    scores = wv.evaluate_sessions(wv.train(train, **QUICK), whole, train=train, task="history")
    assert scores.next_counts is None
    assert scores.hit_rate > scores.ease.hit_rate - 0.03 > 3 * scores.popularity.hit_rate


def test_the_command_writes_each_users_items(model, tmp_path):
    model.save(tmp_path / "model")
    (tmp_path / "log.csv").write_text("\ufeffwho;what\r\nann;3\r\nbob;99999\r\nann;4\r\n", "utf-8")
    paths = [str(tmp_path / name) for name in ("model", "log.csv", "out.csv")]
    flags = ["--by", "who", "--item", "what", "-k", "2", "-q"]
    assert main(["recommend", *paths[:2], "-o", paths[2], *flags]) == 0
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    expected = model.recommend([[3, 4], []], k=2).words
    assert [(row["user"], int(row["item"])) for row in rows] == [
        (user, item) for user, own in zip(("ann", "bob"), expected, strict=True) for item in own
    ]


def test_walks_train_by_netmf_and_keep_a_small_component_apart():
    nx = pytest.importorskip("networkx")
    graph = nx.planted_partition_graph(20, 30, 0.3, 0.003, seed=0)
    graph.add_edges_from([(600, 601), (601, 602)])
    model = wv.train(wv.walks(graph, length=20, per_node=5), dim=24, workers=1)
    assert model.options["method"] == "netmf"
    found = np.array(model.nearest(range(603), k=2).words)
    assert np.mean(found // 30 == np.arange(603)[:, None] // 30) > 0.97
    assert (found[600:] >= 600).all()
    # An option of skip-gram's own asks for that method.
    assert wv.train(wv.walks(graph, length=5), epochs=1, dim=2).options["method"] == "skipgram"
