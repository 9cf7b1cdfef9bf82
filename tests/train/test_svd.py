"""PPMI-SVD against a plain, dense computation."""

import signal

import numpy as np
import pytest
import wordvec_rs as wv
from wordvec_rs._utils.progress import Phase


def svd(matrix, **options):
    counts = wv.Cooccurrences.from_matrix(range(len(matrix)), matrix)
    return wv.train(counts, method="svd", **options)


def random_counts(words):
    random = np.random.default_rng(words)
    matrix = random.poisson(
        0.3 * np.exp(random.normal(0, 0.7, (words, 4)) @ random.normal(0, 0.7, (4, words)))
    )
    matrix[3], matrix[:, 5] = 0, 0
    return matrix


def plain_ppmi(matrix, shift, exponent):
    with np.errstate(divide="ignore", invalid="ignore"):
        contexts = np.where(matrix.any(axis=0), matrix.sum(axis=0) ** float(exponent), 0)
        pmi = np.log(matrix / matrix.sum(axis=1, keepdims=True) / (contexts / contexts.sum()))
    return np.where(matrix > 0, np.maximum(0, pmi - np.log(shift)), 0)


@pytest.mark.parametrize("words", [40, 520])
@pytest.mark.parametrize(("shift", "exponent"), [(1, 0.75), (3, 1), (0.5, -0.5)])
def test_the_factors_are_those_of_the_plain_matrix(words, shift, exponent, monkeypatch):
    monkeypatch.setattr("wordvec_rs._cooccurrence.matrix._CELLS_PER_BAND", words**2 // 20)
    matrix = random_counts(words)
    model = svd(matrix, dim=6, shift=shift, ns_exponent=exponent)
    left, values, right = np.linalg.svd(plain_ppmi(matrix, shift, exponent))
    np.testing.assert_allclose(model.singular_values, values[:6], rtol=1e-4)
    share = np.cumsum(values**2)[:6] / np.sum(values**2)
    np.testing.assert_allclose(model.singular_share, share, rtol=1e-4)
    best = left[:, :6] * values[:6] @ right[:6]
    np.testing.assert_allclose(model.vectors @ model.context_vectors.T, best, atol=5e-3)
    np.testing.assert_allclose(np.square(model.vectors).sum(axis=0), values[:6], rtol=1e-3)


def test_workers_do_not_change_the_vectors(monkeypatch):
    monkeypatch.setattr("wordvec_rs._cooccurrence.matrix._CELLS_PER_BAND", 10_000)
    one, many = (svd(random_counts(520), dim=6, workers=workers) for workers in (1, 5))
    assert np.array_equal(one.vectors, many.vectors)


def test_a_matrix_of_low_rank_repeats_too():
    first, second = (svd(np.kron(np.eye(30), np.ones((20, 20))), dim=30) for _ in range(2))
    assert np.array_equal(first.vectors, second.vectors)


def test_two_groups_separate_in_two_dimensions():
    lines = ["cat dog fox hen", "dog hen cat fox", "bus car van cab", "van bus cab car"] * 5
    model = wv.train(lines, method="svd", dim=2)
    for group in (set(lines[0].split()), set(lines[2].split())):
        assert all(model.most_similar(word, k=1)[0].word in group for word in group)


@pytest.mark.parametrize("size", [4, 200])
def test_a_dim_above_the_rank_is_an_error(size):
    three_groups = np.kron(np.eye(3), np.ones((size, size)))
    assert svd(three_groups, dim=3).singular_share[-1] == pytest.approx(1)
    with pytest.raises(ValueError, match="above the rank of the PPMI matrix, 3"):
        svd(three_groups, dim=5)
    with pytest.raises(ValueError, match=f"rank that SVD can give {3 * size} words"):
        svd(three_groups, dim=3 * size + 1)
    with pytest.raises(ValueError, match="rank 0; lower shift"):
        svd(three_groups, dim=1, shift=3)


def test_too_little_memory_is_refused():
    with pytest.raises(MemoryError, match="SVD of 520 words"):
        svd(random_counts(520), dim=6, memory="200kB")


def test_ctrl_c_stops_the_solver(monkeypatch):
    def advance(phase, amount, loss=None):
        if amount == 1:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Phase, "advance", advance)
    with pytest.raises(KeyboardInterrupt):
        svd(random_counts(520), dim=6)
