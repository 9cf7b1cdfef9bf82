"""Writing over a loaded file, or over a model's read-only vectors, gives no wrong answer."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's list of mapped files")
@pytest.mark.parametrize(
    "case",
    [
        "every_way_of_writing",
        "every_kind_of_file",
        "during_queries",
        "forked_workers",
        "without_a_lease",
        "normalised_in_place",
    ],
)
def test_answers_stay_right(case, tmp_path):
    program = Path(__file__).with_name("overwritten_files.py")
    subprocess.run([sys.executable, program, case, tmp_path], check=True, timeout=120)


@pytest.mark.parametrize("scale", [1, 0, 1e-25, 1e25])
def test_a_shared_row_is_measured_at_any_length(scale):
    vectors = np.array([[1, 0], [3, 4], [-1, 1]], np.float32)
    model = wv.Embeddings(["a", "b", "c"], vectors, copy=False)
    model.most_similar("a")
    vectors[1] *= scale
    for among in (None, ["b"]):
        assert model.most_similar("a", among=among)[0] == ("b", pytest.approx(0.6 * bool(scale)))
    vectors[2] = np.inf
    with pytest.raises(ValueError, match=r"'c' .* is not finite"):
        model.most_similar("a")


def test_our_own_reads_leave_a_model_its_norms():
    model = wv.train_documents(["a b", "b c", "c a"], dim=2, min_count=1, epochs=1)
    aligned = wv.align(model.words, model.words).model
    assert not any(each._index.is_lent for each in (model.documents, model.words, aligned))


@pytest.mark.parametrize("among", [None, range(0, 900, 3)])
def test_lending_the_vectors_changes_no_bit_of_an_answer(among):
    model = wv.Embeddings(range(900), np.random.default_rng(0).normal(size=(900, 37)))

    def answers():
        singles = [model.most_similar(key, k=k, among=among) for key in (1, 2) for k in (9, 999)]
        batches = [model.most_similar_batch(range(n), among=among) for n in (2, 20, 70)]
        return singles, batches, model.analogy(1, 2, 3, method="mul"), model.senses(1)

    before = answers()
    assert model.vectors.shape == (900, 37) and answers() == before
