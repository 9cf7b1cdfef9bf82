"""Keys in arrays, atomic writes, and the native file."""

import errno
import io
import os
import pickle
import stat
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import wordvec_rs as wv
from wordvec_rs._formats import native
from wordvec_rs._io.atomic import replacing
from wordvec_rs._io.tensorfile import Blocks, read_tensors, write_tensors
from wordvec_rs._model.arrays import ModelArrays
from wordvec_rs._model.report import Report
from wordvec_rs._model.states import GloveState, State, SvdState, Word2VecState
from wordvec_rs._model.subwords import Subwords
from wordvec_rs._model.tree import Tree
from wordvec_rs._vocabulary import Vocabulary

VERSION_1 = Path(__file__).parents[1] / "data" / "model-v1.safetensors"
WORDS = ["the", "New York", "яд", "", "a\nb"]


def numbers(start, *shape):
    return (np.arange(start, start + np.prod(shape), dtype=np.float32) / 4).reshape(shape)


def every_part():
    contexts = numbers(1, 5, 3)
    tree = Tree(np.array([[~0, 1], [~1, 2], [~2, 3], [~3, ~4]]), numbers(4, 4, 3))
    return ModelArrays(
        Vocabulary.from_keys(WORDS, [2**40, 4, 3, 2, 1]),
        numbers(0, 5, 3),
        (
            Word2VecState(contexts, tree, own_vectors=numbers(3, 5, 3)),
            GloveState(contexts, biases=numbers(5, 5, 2)),
            SvdState(contexts, singular_values=numbers(6, 3), singular_share=numbers(1, 3)),
        ),
        subwords=Subwords(2, 3, 5, np.array([4, 0, 2], np.uint32), numbers(2, 3, 3)),
        options={"method": "skipgram", "loss": ["negative", "hierarchical"]},
        report=Report(tokens=2**40, loss=[0.5, 0.25]),
    )


def contents(value):
    if isinstance(value, Vocabulary):
        return list(value), contents(value.counts), value.find_all(WORDS).tolist()
    if isinstance(value, tuple):
        return list(map(contents, value))
    if isinstance(value, ModelArrays | State | Subwords | Tree):
        return {name: contents(getattr(value, name)) for name in value.__dataclass_fields__}
    return (value.dtype, value.tolist()) if isinstance(value, np.ndarray) else value


def is_mapped(array):
    while hasattr(array, "base") and array.base is not None:
        array = array.base
    return not isinstance(array, np.ndarray)  # or it would own its memory


@pytest.fixture
def path(tmp_path):
    wv.Embeddings._from_arrays(every_part()).save(path := tmp_path / "model.safetensors")
    return path


@pytest.mark.parametrize("seed", range(6))
def test_a_vocabulary_behaves_as_a_list_and_a_dict(seed):
    random = np.random.default_rng(seed)
    if seed % 2:
        pool = [
            "".join(random.choice([*"ab é\u0085🚑\udcff"], n)) for n in random.integers(5, size=900)
        ]
    else:
        pool = random.integers(-(2**63), 2**63 - 1, 900).tolist()
    keys = list(dict.fromkeys(pool[:500]))
    rows = random.permutation(len(keys))[:50]
    whole = Vocabulary.from_keys(keys, np.arange(len(keys)))
    joined = whole.head(9).extended(whole.take(np.arange(9, len(keys))))
    for vocabulary in (whole, joined, Vocabulary.from_tensors(whole.to_tensors())):
        assert list(vocabulary) == keys and vocabulary[-1] == keys[-1]
        assert vocabulary.find_all(pool).tolist() == [
            keys.index(k) if k in keys else -1 for k in pool
        ]
        taken = vocabulary.take(rows)
        assert vocabulary.find_all(taken).tolist() == taken.counts.tolist() == rows.tolist()


@pytest.mark.parametrize("mapped", [True, False])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_every_part_survives(path, mapped, dtype):
    full_size = path.stat().st_size
    wv.Embeddings._from_arrays(every_part()).save(path, dtype=dtype)
    model = wv.load(path, mmap=mapped)
    assert contents(model._arrays) == contents(every_part())
    assert is_mapped(model.vectors) == (mapped and dtype == "float32")
    assert (path.stat().st_size < full_size) == (dtype == "float16")


def test_a_file_of_version_1_still_opens():
    assert contents(wv.load(VERSION_1)._arrays) == contents(every_part())


@pytest.mark.parametrize("method", ["glove", "svd"])
def test_phrases_and_what_count_models_keep_survive(path, method):
    lines = [f"new york has {count % 7} cats {count % 5}" for count in range(70)]
    phrases = wv.Phrases.from_scores([{("new", "york"): 1.0}])
    model = wv.train(wv.Corpus(lines, phrases=phrases), method=method, dim=3)
    model.save(path)
    for again in (wv.load(path), pickle.loads(pickle.dumps(model))):
        assert again.encode(["new york"])[0].tolist() == [model.index("new_york")]
        for name in ["biases"] if method == "glove" else ["singular_values", "singular_share"]:
            assert getattr(again, name).tolist() == getattr(model, name).tolist()


def test_a_slim_model_keeps_its_vectors_through_other_tools(tmp_path):
    lines = ["the cat sat on the mat"] * 9
    model = wv.train(lines, method="fasttext", dim=4, buckets=500, sample=0).slim(["cat", "mat"])
    model.export(tmp_path / "model.bin", format="fasttext")
    words = ["cat", "mat", "the", "cats"]
    for again in (wv.load(tmp_path / "model.bin"), wv.Embeddings.from_gensim(model.to_gensim())):
        assert np.allclose(again[words], model[words], atol=1e-6)


def test_integer_keys_survive(path):
    wv.Embeddings([7, -(2**63)], np.eye(2)).save(path)
    assert wv.load(path).most_similar(7) == [(-(2**63), 0)]


def test_safetensors_reads_our_file_and_we_read_its_rewrite(path, tmp_path):
    with safetensors.safe_open(path, "np") as file:
        metadata = file.metadata()
    tensors = safetensors.numpy.load_file(path)
    assert list(metadata) == ["wordvec_rs"]
    assert np.array_equal(tensors["vectors"], every_part().vectors)
    safetensors.numpy.save_file(tensors, tmp_path / "again", metadata)
    assert contents(native.read(tmp_path / "again")) == contents(every_part())


def test_tensors_of_any_type_and_layout_are_mapped_in_place(path):
    tensors = {name: np.arange(3).astype(name) for name in ("u1", "f2", "i4", "u8", "?", "f8")}
    tensors |= {"empty": np.ones((0, 4)), "scalar": np.array(2.5), "strided": numbers(0, 3, 4).T}
    streamed = Blocks((3, 2), np.float32, iter([numbers(0, 2, 2), numbers(4, 1, 2)]))
    write_tensors(path, "test", 1, tensors | {"streamed": streamed}, {"a": [1]})
    ours, metadata, version = read_tensors(path, "test", 2)
    assert (metadata, version) == ({"a": [1]}, 1)
    assert all(is_mapped(tensor) for tensor in ours.values())
    for found in (ours, safetensors.numpy.load_file(path)):
        for name, tensor in (tensors | {"streamed": numbers(0, 3, 2)}).items():
            assert contents(found[name]) == contents(tensor)


def test_other_files_are_refused_by_name(path):
    for write, message in [
        (lambda: path.write_bytes(b""), "is empty"),
        (lambda: path.write_bytes(b"\x80\x04 a pickle"), "not a wordvec_rs model"),
        (lambda: safetensors.numpy.save_file({"a": np.ones(2)}, path), "did not write it"),
        (lambda: write_tensors(path, "corpus", 1, {}, {}), "corpus file, not a model"),
        (lambda: write_tensors(path, "model", 99, {}, {}), "format 99.*upgrade"),
        (lambda: write_tensors(path, "model", 1, {}, {}), "is missing"),
    ]:
        write()
        with pytest.raises(ValueError, match=f"model.safetensors.*{message}"):
            native.read(path)


def test_a_cut_file_is_an_error(path):
    content = path.read_bytes()
    for length in [*range(1, len(content), 37), len(content) - 1]:
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="cut short"):
            native.read(path, mmap=False)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_damaged_file_is_an_error_or_keeps_its_keys(path):
    content, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    for place in range(len(content)):
        damaged = bytearray(content)
        damaged[place] ^= 1 << random.integers(8)
        try:
            model = wv.Embeddings._from_arrays(native.read(io.BytesIO(damaged)))
            assert model.words == WORDS and list(map(model.index, WORDS)) == [0, 1, 2, 3, 4]
            model.most_similar("the"), model.predict("the"), model.get("then"), repr(model)
        except ValueError:
            refused += 1
    assert 0 < refused < len(content)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    before = path.read_bytes()
    with pytest.raises(ValueError, match="too large for float16"):
        wv.Embeddings(["a"], [[1e6]]).save(path, dtype="float16")
    with pytest.raises(ValueError, match="gave 4 bytes, not 8"):
        write_tensors(path, "test", 1, {"a": Blocks((2,), "f", [np.ones(1)])}, {})

    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model\.safetensors'"):
        wv.Embeddings(["a"], [[1]]).save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.+model'"):
        wv.Embeddings(["a"], [[1]]).save(tmp_path / "absent" / "model")


@pytest.mark.skipif(os.name != "posix", reason="renames over a mapped file, and uses links")
def test_saving_over_a_mapped_file_keeps_its_readers_links_and_permissions(path):
    old, link = wv.load(path), path.with_name("latest")
    link.symlink_to(path)
    path.chmod(0o640)
    old.slim(2).save(link)
    assert contents(old._arrays) == contents(every_part()) and len(wv.load(path)) == 2
    assert link.is_symlink() and stat.S_IMODE(path.stat().st_mode) == 0o640


@pytest.mark.skipif(os.name != "posix", reason="uses a named pipe")
def test_a_pipe_is_written_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(pipe) as file:
            file.write(b"vectors")
        assert reader.read() == b"vectors" and pipe.is_fifo()


@pytest.mark.parametrize(
    "options",
    [{"loss": "hierarchical"}, {"loss": "softmax"}, {"method": "fasttext"}, {"method": "cbow"}],
)
def test_a_trained_model_answers_alike_from_its_file_and_its_pickle(path, options):
    lines = [f"New York has {count} cats" for count in range(40)] + ["a dog ran"] * 40
    corpus = wv.Corpus(lines, lowercase=True)
    model = wv.train(corpus, dim=8, min_count=1, sample=0, epochs=60, workers=1, **options)
    assert set(model.predict("dog", 2).words) == {"a", "ran"}
    assert sum(model.predict(["new", "york"], len(model)).scores) == pytest.approx(1)
    model.save(path)
    for again in (wv.load(path), pickle.loads(pickle.dumps(model))):
        assert contents(again._arrays) == contents(model._arrays)
        assert again.predict("cats") == model.predict("cats")
        assert again.encode(["A DOG"])[0].tolist() == [model.index("a"), model.index("dog")]


def test_a_file_is_what_its_name_says(tmp_path):
    model = wv.Embeddings(["cat", "dog"], np.eye(2))
    for name, format in {"a.bin": "word2vec-binary", "a.safetensors": "native"}.items():
        model.export(tmp_path / name)
        assert wv.load(tmp_path / name, format=format).vectors.tolist() == np.eye(2).tolist()
    wv.Corpus(["a b"]).save(tmp_path / "corpus.gz")
    assert (tmp_path / "corpus.gz").read_bytes().startswith(b"\x1f\x8b")
    assert list(wv.Corpus.load(tmp_path / "corpus.gz")) == [["a", "b"]]
    for name, reason in {"b.ftz": "quantised classifier", "b.parquet.gz": "inside"}.items():
        with pytest.raises(ValueError, match=reason):
            model.export(tmp_path / name)
    assert not list(tmp_path.glob("*b.*"))


def test_documents_alone_cannot_replace_the_file_that_they_came_from(tmp_path):
    wv.train_documents(["a b", "b c"], dim=2, min_count=1, epochs=1).save(path := tmp_path / "docs")
    with pytest.raises(ValueError, match="holds the words that infer"):
        wv.load(path).quantize().save(path)
    wv.DocumentVectors.load(path).save(tmp_path / "docs.gz")
    assert len(wv.DocumentVectors.load(tmp_path / "docs.gz").words) == 3
    assert wv.load(tmp_path / "docs.gz").words == [0, 1]


def test_every_loader_takes_a_compressed_file(tmp_path):
    path, texts = tmp_path / "saved.safetensors.gz", ["a b", "c d"]
    wv.Corpus(texts).save(path)
    assert list(wv.Corpus(path)) == [["a", "b"], ["c", "d"]]
    wv.train_classifier(texts, ["x", "y"], dim=2, buckets=9, epochs=1).save(path)
    assert sorted(wv.Classifier.load(path).labels) == ["x", "y"]


def test_a_list_of_keys_may_not_be_nested_deeply(tmp_path):
    np.save(tmp_path / "vectors.npy", np.eye(2))
    (tmp_path / "keys.json").write_text("[" * 200_000)
    with pytest.raises(ValueError, match=r"keys\.json"):
        wv.load(tmp_path / "vectors.npy", words=tmp_path / "keys.json")
