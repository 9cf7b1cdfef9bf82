"""Quantised models: their accuracy, their searches, their files, and the rest of the library."""

import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv
from wordvec_rs._io.tensorfile import read_tensors, write_tensors
from wordvec_rs._quantization.product import ProductMatrix

DATA = Path(__file__).parents[1] / "data"
KINDS = [None, 8]
STORED = {
    "int8": [[2.558021, -0.221561, -0.866102], [2.088591, -0.297005, -0.299266]],
    "product": [[2.558021, -0.212947, -0.857553], [2.094623, -0.298754, -0.291498]],
}
"""The vectors of a word and of an unknown word, when the files of version 2 were written."""


def like_word_vectors(count, dim):
    """Rows of many lengths, with a common part and a falling spectrum."""
    random = np.random.default_rng(0)
    rotation = np.linalg.qr(random.normal(size=(dim, dim)))[0]
    rows = (random.normal(size=(count, dim)) / np.arange(1, dim + 1) ** 0.8) @ rotation + 0.1
    return (rows * random.uniform(0.2, 3, (count, 1))).astype(np.float32)


@pytest.fixture(scope="module")
def model():
    return wv.Embeddings([f"w{row}" for row in range(3000)], like_word_vectors(3000, 33))


@pytest.fixture(scope="module", params=KINDS)
def small(model, request):
    return model.quantize(request.param, workers=1)


@pytest.fixture(scope="module")
def fasttext():
    words = [f"{stem}{ending}" for stem in ("walk", "talk", "jump") for ending in range(30)]
    lines = np.random.default_rng(0).choice(words, (100, 10)).tolist()
    return wv.train(lines, method="fasttext", dim=16, buckets=5000, epochs=1, workers=1)


def recall(model, other):
    exact, found = (each.nearest(model.words[:1500]).rows for each in (model, other))
    return (exact[:, :, None] == found[:, None]).any(axis=2).mean()


def test_int8_loses_fewer_neighbours_than_plain_rounding(model):
    steps = np.abs(model.vectors).max(axis=1, keepdims=True) / 127
    rounded = wv.Embeddings(model.words, np.rint(model.vectors / steps) * steps)
    kept = recall(model, model.quantize())
    assert kept >= 0.99 and 1 - kept < 0.75 * (1 - recall(model, rounded))


def test_more_bytes_and_a_rotation_each_lower_the_error(model):
    def error(size, rotate):
        decoded = np.asarray(ProductMatrix.fit(model.vectors, size, rotate=rotate))
        lengths = np.linalg.norm(model.vectors, axis=1)
        assert np.linalg.norm(decoded, axis=1) == pytest.approx(lengths, rel=0.02)
        return (np.linalg.norm(decoded - model.vectors, axis=1) / lengths).mean()

    assert error(12, True) < error(6, True) < error(6, False) < 0.35


def test_codes_do_not_depend_on_the_threads(model):
    one, three = (ProductMatrix.fit(model.vectors[:900], 4, workers=n) for n in (1, 3))
    assert np.array_equal(one, three)


@pytest.mark.parametrize("metric", ["cosine", "dot", "euclidean"])
def test_searches_equal_those_of_the_decoded_vectors(small, metric):
    twin = wv.Embeddings(small.words, small.vectors)
    for queries in (1, 3, 20, 70):
        for among in (None, 1000, small.words[::3]):
            options = {"metric": metric, "among": among, "exclude": ["w3"]}
            found, expected = (m.nearest(small.words[:queries], **options) for m in (small, twin))
            assert found.scores == pytest.approx(expected.scores, rel=3e-4, abs=3e-4)
            assert (found.rows == expected.rows).mean() > 0.97


def test_a_file_is_small_and_loads_as_it_was(model, small, tmp_path):
    small.save(tmp_path / "small")
    stored = small._arrays.vectors
    assert stored.nbytes < model.vectors.nbytes / (3 if small.quantization == "int8" else 6)
    assert read_tensors(tmp_path / "small", "model", 2)[2] == 2
    copies = [wv.load(tmp_path / "small", mmap) for mmap in (True, False)]
    for same in (*copies, pickle.loads(pickle.dumps(small))):
        assert same.quantization == small.quantization and small.quantization in repr(same)
        assert same.most_similar("w5") == small.most_similar("w5")
    for part in (wv.load(tmp_path / "small", limit=9), small.slim(9)):
        assert part.quantization == small.quantization
        assert part.vectors == pytest.approx(small.vectors[:9], abs=1e-5)
    model.save(tmp_path / "plain")
    assert read_tensors(tmp_path / "plain", "model", 1)[2] == 1


def test_a_mapped_model_is_never_decoded_whole(tmp_path):
    vectors = np.random.default_rng(0).random((100_000, 64), "f") - 0.5
    wv.Embeddings(range(100_000), vectors).quantize().save(tmp_path / "model")
    tracemalloc.start()
    model = wv.load(tmp_path / "model")
    assert model.most_similar(vectors[77], k=1).words == [77] and model.get(5) is not None
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < vectors.nbytes / 6


@pytest.mark.parametrize("kind", KINDS)
def test_ngrams_are_quantised_and_still_compose(fasttext, kind, tmp_path):
    fasttext.quantize(kind, bytes_per_ngram=kind).save(tmp_path / "small")
    small = wv.load(tmp_path / "small")
    tensors = read_tensors(tmp_path / "small", "model", 2)[0]
    assert {"subwords.vectors.codes", "subwords.used_bits"} <= set(tensors)
    for word in ("walk3", "walking", "jump999"):
        error = np.linalg.norm(small[word] - fasttext[word]) / np.linalg.norm(fasttext[word])
        assert error < (0.2 if kind else 0.02)
    small.export(tmp_path / "small.bin", "fasttext")
    assert wv.load(tmp_path / "small.bin")["walking"] == pytest.approx(small["walking"], abs=1e-6)


def test_an_ngram_gets_half_the_bytes_of_a_word_unless_told(model, fasttext):
    assert fasttext.quantize(8)._arrays.subwords.vectors.kind == "4 bytes a row"
    mixed = fasttext.quantize(bytes_per_ngram=3)
    assert (mixed.quantization, mixed._arrays.subwords.vectors.kind) == ("int8", "3 bytes a row")
    with pytest.raises(ValueError, match="without subwords"):
        model.quantize(bytes_per_ngram=4)


def test_the_rest_of_the_library_takes_a_quantised_model(fasttext, tmp_path):
    from wordvec_rs.compat.models import KeyedVectors

    small = fasttext.quantize()
    vectors = small.vectors
    assert vectors.dtype == np.float32 and not vectors.flags.writeable
    assert np.array_equal(np.asarray(small._arrays.vectors), vectors)
    assert np.array_equal(small.to_gensim().vectors, vectors)
    small.export(tmp_path / "small.txt")
    assert np.array_equal(wv.load(tmp_path / "small.txt").vectors, vectors)
    small.save(tmp_path / "small")
    assert np.array_equal(KeyedVectors.load(tmp_path / "small").vectors, vectors)
    assert wv.align(small, fasttext).mean_drift < 0.01
    assert small.mean_vectors([small.words[:2]])[0] == pytest.approx(vectors[:2].mean(0), abs=1e-6)
    assert small.senses("walk1")[0].words == small.most_similar("walk1").words
    assert small.retire(["walk1"]).quantization == "int8"
    assert "hop" in wv.train([["hop", "walk1"]] * 9, init=small, epochs=1, workers=1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [None, 2, 3])
def test_zero_and_extreme_rows_survive(kind):
    vectors = np.array([[0, 0], [1e30, 1e30], [1e-30, 1e-30], [1, -1]], np.float32)
    small = wv.Embeddings(range(4), vectors).quantize(kind)
    assert small.vectors == pytest.approx(vectors, rel=1e-3, abs=0)
    assert small.most_similar(1, k=1) == [(2, pytest.approx(1, abs=1e-3))]
    assert not wv.Embeddings([1], [[0, 0]]).quantize(kind).vectors.any()


def test_centroids_may_have_an_uneven_last_sub_vector_and_no_scales():
    centroids = np.arange(256 * 5, dtype=np.float32).reshape(256, 5)
    matrix = ProductMatrix(np.array([[1, 0, 2]], np.uint8), None, centroids, np.array([0, 2, 4, 5]))
    assert matrix[0].tolist() == [5, 6, 2, 3, 14]
    assert matrix.norms() == pytest.approx([np.linalg.norm(matrix[0])])
    again = ProductMatrix.from_tensors(matrix.to_tensors("m"), "m", (1, 5))
    assert again.products(np.ones((1, 5), np.float32), slice(None)).tolist() == [[30]]


def test_bad_requests_name_the_cause(model, small, tmp_path):
    for size, message in [(1, "at least 2"), (35, "at most 34")]:
        with pytest.raises(ValueError, match=f"bytes_per_row must be {message}"):
            model.quantize(size)
    with pytest.raises(ValueError, match="already quantised"):
        small.quantize()
    with pytest.raises(ValueError, match="float16 does not apply"):
        small.save(tmp_path / "small", dtype="float16")


def test_a_tensor_that_is_cut_or_lost_is_reported(small, tmp_path):
    small.save(tmp_path / "small")
    tensors, metadata, version = read_tensors(tmp_path / "small", "model", 2, mmap=False)
    for name in (name for name in tensors if name.startswith("vectors.")):
        without = {other: tensor for other, tensor in tensors.items() if other != name}
        is_optional = name == "vectors.basis" and small.quantization != "int8"
        for damaged in [{**tensors, name: tensors[name][:-1]}, without][: 2 - is_optional]:
            write_tensors(tmp_path / "damaged", "model", version, damaged, metadata)
            with pytest.raises(ValueError, match="corrupt"):
                wv.load(tmp_path / "damaged", mmap=False)


@pytest.mark.parametrize("name", ["int8", "product"])
def test_files_of_version_2_keep_opening(name):
    model = wv.load(DATA / f"model-v2-{name}.safetensors")
    assert model[["walk3", "walking"]] == pytest.approx(np.array(STORED[name]), abs=1e-5)
