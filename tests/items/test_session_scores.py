"""Next-item scores against figures worked by hand, and against a plain twin."""

import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import wordvec_rs as wv
from topics import PLAIN, topic_ids

SESSIONS = topic_ids(150, length=6).tolist()
TRAIN = [session[:-1] for session in SESSIONS]


@pytest.fixture(scope="module")
def model():
    return wv.train(TRAIN, workers=1, **PLAIN | {"epochs": 20})


def test_figures_worked_by_hand():
    angles = np.radians([0, 10, 30, 70, 150])
    model = wv.Embeddings(list("abcde"), np.column_stack([np.cos(angles), np.sin(angles)]))
    train = [list("ad"), list("ad"), list("ac"), list("eee"), list("e"), list("b")]
    sessions = [list("ab"), list("ac"), list("ad"), ["a", "new"], ["new", "e"], ["a"]]
    scores = wv.evaluate_sessions(model, sessions, train=train, k=2)
    second = 1 / math.log2(3)
    assert (scores.steps, scores.unknown) == (5, 1)
    # After a: the model offers b and c, popularity e and d, and the counts d and c.
    # After an unknown item: the model offers nothing, and the baselines e and a.
    assert scores.model == pytest.approx((2 / 5, (1 + second) / 5, 1.5 / 5, 2 / 5))
    assert scores.popularity == pytest.approx((2 / 5, (1 + second) / 5, 1.5 / 5, 3 / 5))
    assert scores.next_counts == pytest.approx((3 / 5, (2 + second) / 5, 2.5 / 5, 4 / 5))
    assert scores.margin == pytest.approx((-0.2, np.std([1, 0, -1, 0, -1]) / math.sqrt(5)))
    assert scores.hit_rate == scores.to_pandas().set_index("ranker")["hit_rate"]["model"]
    assert "next_counts" in repr(scores)


@pytest.mark.parametrize("scoring", ["predict", "cosine"])
@pytest.mark.parametrize("exclude", ["last", "seen", "none"])
def test_every_step_against_a_plain_twin(model, scoring, exclude):
    held_out = topic_ids(20, length=6, seed=1).tolist()
    follows = Counter(pair for s in TRAIN for pair in pairwise(s))
    vectors = model.vectors if scoring == "predict" else model.unit_vectors()
    outputs, bias = model.context_vectors, model.options["ns_exponent"] * np.log(model.counts)
    ranks = {"model": [], "next_counts": []}
    for session in held_out:
        for step in range(1, 6):
            past = session[:step][::-1]
            rows, weights = [model.index(item) for item in past[:3]], 0.5 ** np.arange(min(step, 3))
            query = np.average(vectors[rows], axis=0, weights=weights)
            barred = {"last": past[:1], "seen": past, "none": []}[exclude]
            for name, values in {
                "model": outputs @ query + bias if scoring == "predict" else vectors @ query,
                "next_counts": np.array([follows[past[0], item] for item in model.words]),
            }.items():
                ranking = [model.words[row] for row in np.argsort(-values, kind="stable")]
                top = [item for item in ranking if item not in barred][:4]
                ranks[name].append(
                    1 / (top.index(session[step]) + 1) if session[step] in top else 0
                )
    options = {"scoring": scoring, "exclude": exclude, "history": 3, "decay": 0.5, "k": 4}
    scores = wv.evaluate_sessions(model, held_out, train=TRAIN, last_only=False, **options)
    for name, reciprocals in ranks.items():
        assert getattr(scores, name).hit_rate == np.mean(np.array(reciprocals) > 0) > 0
        assert getattr(scores, name).mrr == pytest.approx(np.mean(reciprocals))


def test_by_default_the_baselines_never_see_the_last_items(model):
    assert wv.evaluate_sessions(model, SESSIONS) == wv.evaluate_sessions(
        model, SESSIONS, train=TRAIN
    )


def test_items_are_read_as_the_corpus_was():
    spelt = [[f"Item{item}" for item in session] for session in SESSIONS]
    lower = [list(map(str.lower, session)) for session in spelt]
    model = wv.train([" ".join(s[:-1]) for s in spelt], lowercase=True, workers=1, **PLAIN)
    assert wv.evaluate_sessions(model, wv.Corpus(spelt)) == wv.evaluate_sessions(model, lower)


def test_a_k_beyond_the_catalogue_finds_everything(model):
    scores = wv.evaluate_sessions(model, SESSIONS, k=10**12, exclude="none")
    assert [each.hit_rate for each in (scores.model, scores.popularity)] == [1, 1]


def test_a_leak_is_refused(model):
    other = wv.Embeddings(model.words, model.vectors)
    for score in (wv.evaluate_sessions, wv.hit_rate, lambda m, s: wv.check_update(m, other, s)):
        with pytest.raises(ValueError, match="the model was trained on these very sessions"):
            score(model, TRAIN)
    with pytest.raises(ValueError, match="train= holds these very sessions"):
        wv.evaluate_sessions(model, SESSIONS, train=SESSIONS)


@pytest.mark.parametrize(
    ("sessions", "options", "message"),
    [
        ([["1", "2"]], {}, "no item of sessions is in the model.*'1' there"),
        ([[1], [2]], {}, "no sequence of two"),
        ([], {}, "sessions is empty"),
        (SESSIONS, {"train": []}, "train is empty"),
        (SESSIONS, {"last_only": False}, "needs train="),
        (SESSIONS, {"decay": 2}, "decay must"),
        (SESSIONS, {"scoring": "dot"}, "scoring must"),
    ],
)
def test_bad_input_is_named(model, sessions, options, message):
    with pytest.raises(ValueError, match=message):
        wv.evaluate_sessions(model, sessions, **options)
