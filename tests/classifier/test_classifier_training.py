"""Training a classifier: its steps against a plain twin, its losses, threads and long runs."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
import wordvec_rs as wv
from labeled_texts import TOPICS, labeled
from numpy.testing import assert_allclose, assert_array_equal
from wordvec_rs._classifier import method

TRAIN, TEST = labeled(), labeled(200, seed=1)
CROWDED = {"dim": 32, "epochs": 1, "subwords": False, "word_ngrams": 1, "workers": 1}
LOSSES = ["softmax", "hierarchical", "one-vs-all", "negative"]
RECIPES = [("hinge", "tfidf"), *product(LOSSES, ["tfidf", "mean"])]


@pytest.mark.parametrize(("loss", "weighting"), RECIPES)
def test_every_loss_learns(loss, weighting):
    classifier = wv.train_classifier(*TRAIN, loss=loss, weighting=weighting, epochs=15, dim=16)
    assert classifier.labels == list(TOPICS)
    assert classifier.evaluate(*TEST).accuracy > 0.97
    assert classifier.report.loss[-1] < 0.9 * classifier.report.loss[0]
    if loss in ("hinge", "softmax", "hierarchical"):
        assert_allclose(classifier.probabilities(TEST[0]).sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("loss", ["hinge", "one-vs-all"])
def test_every_label_of_a_text_is_found(loss):
    classifier = wv.train_classifier(*labeled(600, most_labels=3), loss=loss)
    assert classifier.evaluate(*labeled(200, 1, 3), k=None, threshold=0.5).f1 > 0.95


def with_many_labels(count, labels):
    """Each text has two words of its label's, among common ones."""
    random = np.random.default_rng(count)
    own, common = random.integers(labels, size=count), random.zipf(1.5, (count, 4)) % 50
    return [f"a{n} b{n} {' '.join(map(str, c))}" for n, c in zip(own, common, strict=True)], own


@pytest.mark.parametrize("loss", ["hinge", "negative"])
def test_many_labels_for_each_dimension_are_learnt(loss):
    options = {"loss": loss, "dim": 32, "epochs": 10, "subwords": False, "workers": 1}
    classifier = wv.train_classifier(*with_many_labels(4000, 800), **options)
    assert classifier.evaluate(*with_many_labels(300, 800), unseen="skip").accuracy > 0.7


@pytest.mark.parametrize(("rate", "labels"), [(None, 4000), (0.25, 1500)])
def test_one_vs_all_of_a_mean_does_not_overshoot_with_many_labels(rate, labels):
    options = CROWDED | {"loss": "one-vs-all", "weighting": "mean", "epochs": 3}
    model = wv.train_classifier(*with_many_labels(4000, labels), learning_rate=rate, **options)
    assert model.report.loss[-1] < min(model.report.loss[0], 15)  # the shares alone cost about 9


@pytest.mark.parametrize(
    ("recipe", "threads"),
    [
        ({}, 16),
        ({"weighting": "mean", "learning_rate": 0.3}, 8),
        ({"weighting": "mean", "learning_rate": 1, "loss": "hierarchical"}, 1),
        ({"weighting": "mean", "learning_rate": 0.5, "loss": "one-vs-all"}, 1),
    ],
)
def test_many_deterministic_workers_match_one(recipe, threads):
    examples = with_many_labels(34_000 if threads > 1 else 16_000, 200)
    options = CROWDED | recipe | {"epochs": 2, "deterministic": True}
    one, many = (wv.train_classifier(*examples, **options | {"workers": n}) for n in (1, 16))
    assert many.evaluate(*with_many_labels(500, 200)).accuracy > 0.99
    assert many.report.loss[-1] < one.report.loss[-1] + 0.01 * one.report.loss[0]
    assert many.report.details["threads"] == threads


def test_texts_that_share_most_of_their_words_do_not_overshoot():
    texts, labels = with_many_labels(2000, 200)
    footer = "".join(f" t{n}" for n in range(30))
    classifier = wv.train_classifier([text + footer for text in texts], labels, **CROWDED)
    assert classifier.report.loss[0] < 0.5


def test_a_rate_too_high_for_the_hinge_is_an_error():
    with pytest.raises(FloatingPointError, match="lower learning_rate=30"):
        wv.train_classifier(*with_many_labels(1000, 200), learning_rate=30, **CROWDED)


def plain_weights(classifier, texts):
    """(texts, rows), for a classifier of words alone."""
    features = classifier._arrays.features
    words = features.words.keys_at(features.used)
    counts = [Counter([*text.split(), "</s>"]) for text in texts]
    counts = np.array([[each[word] for word in words] for each in counts], float)
    if classifier.options["weighting"] == "mean":
        return counts / counts.sum(axis=1, keepdims=True)
    weights = np.where(counts, 1 + np.log(counts.clip(min=1)), 0) * features.idf
    weights[:, 1:] /= np.linalg.norm(weights[:, 1:], axis=1, keepdims=True)  # all but the bias
    return weights


def plain_loss(loss, scores, targets, tree):
    if loss == "softmax":
        return (targets * (np.log(np.exp(scores).sum(axis=1, keepdims=True)) - scores)).sum()
    if loss == "hinge":
        errors = np.where(targets, 1 - scores, scores).clip(min=0)
        return np.where(errors < 1, errors**2 / 2, errors - 0.5).sum()
    if loss == "one-vs-all":
        return (np.logaddexp(0, scores) - targets * scores).sum()

    def below(node, cost):
        if node < 0:
            return cost @ targets[:, ~node]
        turns = np.logaddexp(0, -scores[:, node]), np.logaddexp(0, scores[:, node])
        return sum(below(child, cost + turn) for child, turn in zip(tree[node], turns, strict=True))

    return below(0, np.zeros(len(scores)))


@pytest.mark.parametrize(("loss", "weighting"), RECIPES[:4] + RECIPES[5:7])
def test_a_step_follows_the_gradient_by_finite_differences(loss, weighting, monkeypatch):
    # With no two labels alike, a batch takes all texts, and an epoch is one step.
    monkeypatch.setattr(method.TextMethod, "_same_label", lambda _: 0.0)
    texts = ["a a b", "b c", "c d d d", "a e"]
    labels = [["x"], ["y"], ["z", "x"] if loss in ("hinge", "one-vs-all") else ["z"], ["x"]]
    rate, states = 0.3, []
    wv.train_classifier(
        texts,
        labels,
        **{"loss": loss, "weighting": weighting, "dim": 3, "word_ngrams": 1, "subwords": False},
        **{"dropout": 0, "epochs": 4, "learning_rate": rate, "min_learning_rate": rate},
        on_epoch=lambda epoch: states.append((epoch.snapshot(), epoch)),
    )
    (before, _), (after, epoch) = states[-2:]
    tables = [before._arrays.inputs.astype(float), before._arrays.outputs.astype(float)]
    weights = plain_weights(before, texts)
    targets = np.array([[label in own for label in before.labels] for own in labels], float)
    assert_allclose(before.vectors(texts), weights @ tables[0], atol=1e-6)

    def total():
        return plain_loss(loss, weights @ tables[0] @ tables[1].T, targets, before._arrays.tree)

    assert epoch.loss * epoch.predictions == pytest.approx(total(), rel=1e-3)
    factors = (method.INPUT_RATES[loss], 0) if weighting == "tfidf" else (1, 1)
    ends = after._arrays.inputs, after._arrays.outputs
    for table, moved, factor in zip(tables, ends, factors, strict=True):
        slopes, here = np.empty_like(table), total()
        for cell in np.ndindex(table.shape):
            table[cell] += 1e-6
            slopes[cell] = (total() - here) / 1e-6
            table[cell] -= 1e-6
        assert_allclose(moved - table, -rate * factor * slopes, atol=2e-3 * np.abs(slopes).max())


@pytest.mark.parametrize("loss", LOSSES)
def test_fasttexts_high_rate_is_stable_with_two_labels(loss):
    labels = [own == ["food"] for own in TRAIN[1]]
    classifier = wv.train_classifier(
        TRAIN[0], labels, preset="fasttext", loss=loss, learning_rate=1
    )
    assert classifier.evaluate(TRAIN[0], labels).accuracy > 0.97


def test_word_ngrams_see_order_and_subwords_see_spelling():
    texts, labels = ["not good but bad", "not bad but good"] * 20, [0, 1] * 20
    accuracy = [
        wv.train_classifier(texts, labels, word_ngrams=n).evaluate(texts, labels).accuracy
        for n in (1, 2)
    ]
    assert accuracy == [0.5, 1]
    found = wv.train_classifier(*TRAIN, subwords=(3, 5)).predict(["guitars", "hotels"])
    assert [own[0].label for own in found] == ["music", "travel"]


@pytest.mark.parametrize(("loss", "weighting"), RECIPES[:6])
def test_pretrained_vectors_carry_labels_to_unseen_words(loss, weighting):
    random, topics = np.random.default_rng(0), [words.split() for words in TOPICS.values()]
    centres = np.repeat(random.normal(size=(4, 12)), list(map(len, topics)), axis=0)
    words = [word for topic in topics for word in topic]
    init = wv.Embeddings(words, centres + 0.1 * random.normal(size=centres.shape))
    texts = [word for topic in topics for word in topic[:3]]
    labels = np.repeat(list(TOPICS), 3)
    classifier = wv.train_classifier(
        texts, labels, init=init, loss=loss, weighting=weighting, subwords=False
    )
    assert classifier.evaluate([topic[-1] for topic in topics], list(TOPICS)).accuracy == 1
    with pytest.raises(ValueError, match="dim=5 differs from the 12"):
        wv.train_classifier(texts, labels, init=init, dim=5, weighting="mean")


def test_texts_sorted_by_label_train_as_well():
    texts, labels = zip(*sorted(zip(*TRAIN, strict=True), key=lambda pair: pair[1]), strict=True)
    classifier = wv.train_classifier(texts, labels, epochs=1)
    assert classifier.evaluate(*TEST).accuracy > 0.9


def test_threads_keep_the_quality_and_can_be_deterministic():
    many = [each * 30 for each in TRAIN]
    options = {"workers": 4, "epochs": 2, "subwords": False}
    runs = [wv.train_classifier(*many, deterministic=each, **options) for each in (1, 1, 0)]
    assert all(run.report.details["threads"] > 1 for run in runs)
    assert all(run.evaluate(*TEST).accuracy > 0.97 for run in runs)
    assert_array_equal(runs[0].probabilities(TEST[0]), runs[1].probabilities(TEST[0]))


def test_an_interrupted_run_resumes_to_the_same_bits(tmp_path):
    def interrupt(epoch):
        if epoch.number == 2:
            raise KeyboardInterrupt

    options, seen = {"epochs": 4, "deterministic": True, "checkpoint": tmp_path}, []
    with pytest.raises(KeyboardInterrupt):
        wv.train_classifier(*TRAIN, on_epoch=interrupt, **options)
    with pytest.raises(ValueError, match="belongs to another run"):
        wv.train_classifier(TRAIN[0], TRAIN[1][::-1], **options)
    resumed = wv.train_classifier(*TRAIN, on_epoch=lambda e: seen.append(e.number), **options)
    assert seen == [2, 3, 4]
    assert_array_equal(
        resumed._arrays.inputs, wv.train_classifier(*TRAIN, **options)._arrays.inputs
    )


def test_validation_stops_early_and_keeps_the_best_epoch():
    noise = np.random.default_rng(0).permutation(np.array(TEST[1]))[:, 0].tolist()
    classifier = wv.train_classifier(*TRAIN, validation=(TEST[0], noise), epochs=200, patience=2)
    scores = classifier.report.details["validation_accuracy"]
    assert len(scores) == len(classifier.report.loss) == np.argmax(scores) + 3
    assert classifier.evaluate(TEST[0], noise).accuracy == max(scores)
    assert 280 < wv.train_classifier(*TRAIN, validation=0.2).report.details["examples"] < 360


def test_the_budget_counts_the_copies_that_validation_makes():
    options = {"dim": 1024, "epochs": 1, "buckets": 5000}
    tables = 4 * np.prod(wv.train_classifier(*TRAIN, **options)._arrays.inputs.shape)
    budget = {"memory": 3 * int(tables), "workers": 1}
    wv.train_classifier(*TRAIN, **options, **budget)
    with pytest.raises(MemoryError, match="with validation"):
        wv.train_classifier(*TRAIN, **options, **budget, validation=TEST)


def test_rare_labels_and_words_can_be_dropped():
    classifier = wv.train_classifier(*TRAIN, min_label_count=60, max_vocab=20)
    assert classifier.labels == list(TOPICS)[:3]
    assert classifier.report.details["examples"] == classifier.label_counts.sum() < 400
    assert len(classifier.words) == 21


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"lr": 1}, TypeError, "write learning_rate="),
        ({"wordNgrams": 2}, TypeError, "write word_ngrams="),
        ({"droput": 0}, TypeError, "did you mean dropout="),
        ({"loss": "hinge", "preset": "fasttext"}, ValueError, "only with weighting"),
        ({"negative": 3}, ValueError, "only with loss='negative'"),
        ({"patience": 3}, ValueError, "only with validation="),
        ({"min_label_count": 999}, ValueError, "leaves 0 of 4"),
        ({"dim": 60_000, "memory": "20MB"}, MemoryError, "lower dim"),
        ({"learning_rate": 1e6, "preset": "fasttext"}, FloatingPointError, "lower learning_rate"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        wv.train_classifier(*TRAIN, **options)
