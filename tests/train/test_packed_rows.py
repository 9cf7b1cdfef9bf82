"""Large tables of subwords are packed to bfloat16 while they train, and no one else sees that."""

import numpy as np
import pytest
import wordvec_rs as wv
from numpy.testing import assert_array_equal
from topics import PLAIN, purity, same, topic_lines

# Each of these words brings n-grams of its own, until the tables have over 2^20 floats.
RARE = [f"{number:x}" for number in np.random.default_rng(0).integers(2**60, size=240)]
LINES = [*topic_lines(900), *(" ".join(RARE[at : at + 6]) for at in range(0, len(RARE), 6))]
OPTIONS = PLAIN | {"subwords": (3, 6), "dim": 136, "workers": 1}
TOPICAL = sorted(set(" ".join(LINES[:900]).split()))


@pytest.fixture(scope="module")
def model():
    return wv.train(LINES, **OPTIONS)


def test_packed_rows_learn_what_float32_rows_do(model):
    exact = wv.train(LINES, deterministic=True, **OPTIONS)
    assert model._arrays.subwords.vectors.size > 2**20
    assert not same(model, exact), "the tables were not packed"
    assert model.report.loss == pytest.approx(exact.report.loss, rel=0.005)
    assert np.linalg.norm(model.vectors - exact.vectors) < 0.1 * np.linalg.norm(exact.vectors)
    assert purity(model, TOPICAL) > 0.95


@pytest.mark.parametrize("freeze", [False, True])
def test_a_row_that_is_not_trained_keeps_its_bits(model, freeze):
    lines = [f"{line} novel" for line in (LINES if freeze else LINES[:200])]
    updated = wv.train(lines, init=model, freeze=freeze, epochs=1, workers=1)
    rows = [updated.index(word) for word in RARE]
    own = model._arrays.word2vec.own_vectors[[model.index(word) for word in RARE]]
    assert_array_equal(updated._arrays.word2vec.own_vectors[rows], own)
    assert np.linalg.norm(updated["novel"]) > 0.1


def test_a_stopped_run_resumes_to_the_same_rows(model, tmp_path):
    def interrupt(epoch):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wv.train(LINES, checkpoint=tmp_path, on_epoch=interrupt, **OPTIONS)
    assert same(wv.train(LINES, checkpoint=tmp_path, **OPTIONS), model)
