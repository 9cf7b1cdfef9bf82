"""One step of word2vec: the worked example, and each objective's gradient by finite differences."""

from dataclasses import replace

import numpy as np
import pytest
import wordvec_rs as wv
from wordvec_rs._model.arrays import ModelArrays
from wordvec_rs._model.states import Word2VecState
from wordvec_rs._vocabulary import Vocabulary

WORDS = ["noise", "ab", "bcd", "e", "fg"]
COUNTS = [2**40, 4, 3, 2, 1]
"""All noise is the first word. Its count needs 64 bits."""
STEADY = {"epochs": 1, "sample": 0, "shrink_windows": False, "min_count": 1, "grow": False}
NOISE = {"loss": "negative", "ns_exponent": 1}


@pytest.fixture(params=["portable", ""])
def tolerance(request, monkeypatch):
    """On the portable kernel, and on the fastest."""
    monkeypatch.setenv("WORDVEC_RS_SIMD", request.param)
    return 1e-4


def model_of(vectors, context_vectors=None):
    vocabulary = Vocabulary.from_keys(WORDS, COUNTS)
    return wv.Embeddings._from_arrays(
        ModelArrays(vocabulary, np.float32(vectors), (Word2VecState(context_vectors),))
    )


def step(model, sentence, rate, **options):
    rates = {"learning_rate": rate, "min_learning_rate": rate}
    return wv.train([sentence], init=model, **STEADY | rates | options)


@pytest.mark.parametrize(("method", "sentence"), [("skipgram", "ab bcd"), ("cbow", "bcd ab")])
def test_the_worked_step_of_negative_sampling(method, sentence, tolerance):
    inputs, outputs = np.zeros((2, len(WORDS), 2), np.float32)
    inputs[1], outputs[2], outputs[0] = (0.5, -0.2), (0.4, 0.1), (-0.3, 0.6)
    before = model_of(inputs, context_vectors=outputs)
    options = NOISE | {"method": method, "context": "right", "window": 1, "negative": 1}
    after = step(before, sentence.split(), 0.1, **options)
    assert after.context_vectors[2] == pytest.approx([0.4228, 0.0909], abs=tolerance)
    assert after.context_vectors[0] == pytest.approx([-0.3216, 0.6087], abs=tolerance)
    assert after["ab"] == pytest.approx([0.5312, -0.2214], abs=tolerance)
    assert after.report.loss == pytest.approx([-np.log(0.5449 * 0.5671)], abs=5 * tolerance)
    assert after.counts.tolist() == [2**40, 4, 3, 2, 1]


@pytest.mark.parametrize(
    ("rate", "fewest", "most"), [(0.025, 16, 20), (0.05, 32, 40), (0.1, 64, 80)]
)
def test_fewer_windows_of_cbow_share_negative_samples_at_a_higher_rate(rate, fewest, most):
    words = [f"w{number}" for number in range(5000)]
    before = wv.train([words], method="cbow", dim=4, min_count=1, epochs=0)
    after = step(before, words[:64], rate, negative=5)
    moved = after.context_vectors.any(axis=1)
    drawn = set(np.array(list(after.words))[moved]) - set(words[:64])
    assert fewest <= len(drawn) <= most


def test_cbow_steps_alike_in_large_batches_and_in_small_ones():
    """Small inputs hardly move the outputs, so that a step is linear in the rate."""
    random = np.random.default_rng(0)
    inputs, outputs = np.float32(random.normal(0, [[[1e-3]], [[0.5]]], (2, len(WORDS), 3)))
    before, steps = model_of(inputs, context_vectors=outputs), []
    for rate in [0.031, 0.032]:
        options = NOISE | {"method": "cbow", "window": 2, "negative": 3}
        after = step(before, WORDS[1:], rate, **options)
        steps.append([(after.vectors - inputs) / rate, (after.context_vectors - outputs) / rate])
    for shared, own in zip(*steps, strict=True):
        assert np.linalg.norm(own - shared) < 0.02 * np.linalg.norm(shared)


def tables_of(model):
    arrays = model._arrays
    inputs = (
        [arrays.word2vec.own_vectors, arrays.subwords.vectors]
        if arrays.subwords
        else [arrays.vectors]
    )
    outputs = arrays.word2vec.tree.vectors if arrays.word2vec.tree else arrays.context_vectors
    return np.vstack(inputs, dtype=float), np.array(outputs, float)


def input_rows(model, word):
    subwords = model._arrays.subwords
    if subwords is None:
        return [word]
    buckets = np.array([bucket for _, bucket in subwords.ngrams(WORDS[word])])
    return [word, *(len(WORDS) + subwords.rows_of(buckets))]


def plain_loss(loss, scores, target, tree):
    if loss == "softmax":
        return np.logaddexp.reduce(scores) - scores[target]
    if loss == "negative":
        return np.logaddexp(0, -scores[target]) + 3 * np.logaddexp(0, scores[0])
    total, child = 0, ~target
    while child != 0:
        [[child, turn]] = np.argwhere(tree.children == child)
        total += np.logaddexp(0, scores[child] if turn else -scores[child])
    return total


def slopes(function, table, gap=1e-6):
    found = np.zeros_like(table)
    for cell in np.ndindex(table.shape):
        nudge = np.zeros_like(table)
        nudge[cell] = gap
        found[cell] = (function(table + nudge) - function(table - nudge)) / (2 * gap)
    return found


@pytest.mark.parametrize("loss", ["negative", "hierarchical", "softmax"])
@pytest.mark.parametrize(
    ("method", "window"), [("skipgram", 2), ("cbow", 2), ("cbow", 2000), ("fasttext", 2)]
)
def test_a_small_step_follows_the_gradient(method, window, loss, tolerance):
    """Where the rate times a window's width is over 0.5, CBOW shortens its running sums, down to
    separate windows. The wide window takes it there."""
    options = {"method": method, "loss": loss, "window": window}
    options |= NOISE | {"negative": 3} if loss == "negative" else {}
    options |= {"subwords": (3, 3), "buckets": 1000} if method == "fasttext" else {}
    random, sentence, rate = np.random.default_rng(0), [1, 2, 3, 4], 2e-4

    def noise(like):
        return random.normal(0, 0.5, like.shape).astype(np.float32)

    arrays = step(model_of(noise(np.empty((5, 3)))), WORDS, rate, **options | {"epochs": 0})._arrays
    state = arrays.word2vec
    if state.tree:
        state = replace(state, tree=replace(state.tree, vectors=noise(state.tree.vectors)))
    else:
        state = replace(state, context_vectors=noise(state.context_vectors))
    arrays = replace(arrays, states=(state,))
    before = wv.Embeddings._from_arrays(arrays)
    after = step(before, [WORDS[word] for word in sentence], rate, **options)
    if after._arrays.subwords:  # rows are ordered by their traffic
        assert np.array_equal(after._arrays.subwords.used, arrays.subwords.used)

    predictions = []
    for target in sentence:
        near = [input_rows(before, word) for word in sentence if 0 < abs(word - target) <= window]
        groups = [np.concatenate(near)] if method == "cbow" else near
        predictions += [(rows, target) for rows in groups]

    def losses(inputs, outputs):
        return np.array(
            [
                plain_loss(loss, outputs @ inputs[rows].mean(axis=0), target, arrays.word2vec.tree)
                for rows, target in predictions
            ]
        )

    # As in the original tools, each row of a mean takes the whole of the mean's gradient.
    terms = [len(rows) for rows, _ in predictions]
    (inputs, outputs), (new_inputs, new_outputs) = tables_of(before), tables_of(after)
    input_slopes = slopes(lambda table: losses(table, outputs) @ terms, inputs)
    output_slopes = slopes(lambda table: losses(inputs, table).sum(), outputs)
    margin = 0.01 + 10 * tolerance
    assert min(np.abs(input_slopes).max(), np.abs(output_slopes).max()) > 5 * margin
    np.testing.assert_allclose((inputs - new_inputs) / rate, input_slopes, atol=margin)
    np.testing.assert_allclose((outputs - new_outputs) / rate, output_slopes, atol=margin)
    assert after.report.loss == pytest.approx([losses(inputs, outputs).mean()], abs=margin)
