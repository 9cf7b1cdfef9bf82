"""Large tables are packed to 16 bits while they train, and no one else sees that."""

from dataclasses import replace

import numpy as np
import pytest
import wordvec_rs as wv
from numpy.testing import assert_array_equal
from topics import PLAIN, purity, same, topic_lines
from wordvec_rs._train.settings import SgdSettings
from wordvec_rs.weights import Weights

# Each of these words brings n-grams of its own, until the tables have over 2^20 numbers.
RARE = [f"{number:x}" for number in np.random.default_rng(0).integers(2**60, size=240)]
LINES = [*topic_lines(900), *(" ".join(RARE[at : at + 6]) for at in range(0, len(RARE), 6))]
OPTIONS = PLAIN | {"subwords": (3, 6), "dim": 136, "workers": 1}
TOPICAL = sorted(set(" ".join(LINES[:900]).split()))


def is_packed(model):
    """Whether it was to the end."""
    return not (model.context_vectors * 4096 % 1).any()


@pytest.fixture
def with_settings(monkeypatch):
    def train(settings, *arguments, **options):
        of = SgdSettings.of
        with monkeypatch.context() as patch:
            patch.setattr(SgdSettings, "of", lambda *given: of(*given)._replace(**settings))
            return wv.train(*arguments, **options)

    return train


@pytest.fixture(scope="module")
def model():
    return wv.train(LINES, **OPTIONS)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "cbow"},
        {"loss": ("hierarchical", "negative")},
        {"learning_rate": 0.13},
        {"dim": 1024},
        {"epochs": 100},
        {"deterministic": True, "workers": 4},
    ],
    ids=str,
)
def test_packed_rows_learn_what_float32_rows_do(options, with_settings):
    lines = LINES[700:] if "epochs" in options else LINES * options.get("workers", 1)
    packed = wv.train(lines, **OPTIONS | options)
    exact = with_settings({"may_pack": False}, lines, **OPTIONS | options)
    assert is_packed(packed) and not is_packed(exact)
    assert packed.vectors.dtype == np.float32
    assert packed.report.loss[-1] < 1.01 * exact.report.loss[-1]
    assert purity(packed, TOPICAL) > 0.95


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
@pytest.mark.parametrize("threads", [{"in_turn": True}, {"deterministic": True}], ids=str)
def test_packed_rows_merge(method, threads, with_settings):
    options = OPTIONS | {"method": method, "epochs": 1, "workers": 8}
    many = with_settings(threads, LINES * 18, **options)
    exact = with_settings(threads | {"may_pack": False}, LINES * 18, **options)
    assert is_packed(many) and many.report.details["threads"] > 1
    assert many.report.loss[-1] < 1.01 * exact.report.loss[-1]
    assert purity(many, TOPICAL) > 0.95


def test_a_rate_whose_sums_could_wrap_trains_in_float32():
    assert not is_packed(wv.train(LINES, **OPTIONS | {"learning_rate": 0.15}))


@pytest.mark.parametrize("size", [7, 40, 1e4])
def test_a_run_leaves_the_16_bits_before_their_range_ends(model, size, with_settings):
    """The first of these fits, the second would wrap, and the third is beyond any unit."""
    weights = Weights.of(model)
    contexts = weights.context_vectors.copy()
    contexts[model.index(RARE[0]), 0] = size
    start = replace(weights, context_vectors=contexts).to_embeddings()
    options = {"init": start, "learning_rate": 1e-3, "epochs": 1, "workers": 1}
    updated = wv.train(LINES[:900], **options)
    assert same(updated, with_settings({"may_pack": False}, LINES[:900], **options))
    assert is_packed(wv.train(LINES[:900], **options | {"init": model}))


@pytest.mark.parametrize("freeze", [False, True])
def test_a_row_that_is_not_trained_keeps_its_bits(model, freeze, with_settings):
    lines = [f"{line} novel" for line in (LINES if freeze else LINES[:200])]
    for old in model, with_settings({"may_pack": False}, LINES, **OPTIONS):
        updated = wv.train(lines, init=old, freeze=freeze, epochs=1, workers=1)
        rows = [updated.index(word) for word in RARE]
        own = old._arrays.word2vec.own_vectors[[old.index(word) for word in RARE]]
        assert_array_equal(updated._arrays.word2vec.own_vectors[rows], own)
        assert np.linalg.norm(updated["novel"]) > 0.1


def test_a_stopped_run_resumes_to_the_same_rows(model, tmp_path):
    def interrupt(epoch):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wv.train(LINES, checkpoint=tmp_path, on_epoch=interrupt, **OPTIONS)
    assert same(wv.train(LINES, checkpoint=tmp_path, **OPTIONS), model)
