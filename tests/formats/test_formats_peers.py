"""Real files from other tools, and other tools reading ours."""

import json
import struct
import warnings
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from wordvec_rs import _formats as formats
from wordvec_rs._formats import gensim_objects
from wordvec_rs._model.arrays import ModelArrays
from wordvec_rs._model.states import Word2VecState
from wordvec_rs._model.subwords import Subwords
from wordvec_rs._vocabulary import Vocabulary

WORDS = ["the", "naïve", "日本語", "</s>", "тест", "a"]
UNKNOWN = ["naïveté", "日本", "тесты", "🚑the"]


@pytest.fixture
def gensim_models():
    return pytest.importorskip("gensim.models")


@pytest.fixture
def arrays():
    """A model with subwords, in which half of the buckets are unused."""
    rng = np.random.default_rng(0)
    own, context, table = (rng.normal(size=(n, 5)).astype(np.float32) for n in (6, 6, 50))
    subwords = Subwords(2, 4, 100, rng.permutation(100)[:50].astype(np.uint32), table)
    full = subwords.bucket_rows(slice(0, 100))
    vectors = np.float32(
        [
            np.mean([row, *(full[bucket] for _, bucket in subwords.ngrams(word))], axis=0)
            for row, word in zip(own, WORDS, strict=True)
        ]
    )
    vocabulary = Vocabulary.from_keys(WORDS, [9, 8, 7, 3, 2, 2])
    return ModelArrays(vocabulary, vectors, (Word2VecState(context, own_vectors=own),), subwords)


def printed_vectors(output):
    return np.float32([line.split()[1:] for line in output.splitlines()])


def test_every_sample_file_gives_its_expected_values(shared_data):
    folder = shared_data / "formats"
    samples = json.loads((folder / "expected.json").read_text("utf-8"))["samples"]
    assert len(samples) >= 21
    for name, facts in samples.items():
        options = {}
        if "gensim_strict_error" in facts or "invalid_utf8_words" in facts:
            options = {"errors": "replace"}
        elif facts.get("word_encoding") == "cp852":
            options = {"encoding": "cp852"}
        elif "header_count" in facts:
            options = {"limit": 1}
        if options:
            with pytest.raises(ValueError, match=f"{name}.*{next(iter(options))}="):
                formats.read(folder / name)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*would merge")
            arrays = formats.read(folder / name, **options)

        words = arrays.vocabulary
        assert arrays.vectors.shape == (facts["word_count"], facts["dim"]), name
        assert (words[0], words[-1]) == (facts["first_word"], facts["last_word"]), name
        known = facts["vectors"] | facts.get("fasttext_rule_vectors_where_gensim_differs", {})
        if "eos" in facts:
            known["</s>"] = facts["eos"]["fasttext_rule"]
        for word, start in known.items():
            assert_allclose(arrays.vectors[words.index(word), :4], start, 0, 1e-5, err_msg=name)
        for word, start in facts.get("oov_vectors", {}).items():
            if facts["args"]["bucket"]:
                assert_allclose(arrays.subwords.compose(word)[:4], start, 0, 1e-5, err_msg=name)
            else:
                assert arrays.subwords is None


@pytest.mark.parametrize("name", ["crime-and-punishment", "toy-model"])
def test_a_bin_agrees_with_its_vec(name, shared_data):
    whole, text = (formats.read(shared_data / f"formats/{name}.{end}") for end in ("bin", "vec"))
    assert list(whole.vocabulary) == list(text.vocabulary)
    assert_allclose(whole.vectors, text.vectors, atol=1e-4)


def test_ngram_rows_are_those_that_fasttext_prints(shared_data):
    subwords = formats.read(shared_data / "formats/crime-and-punishment.bin").subwords
    records = (shared_data / "formats/fb-ngrams.txt").read_text("utf-8").split("<start>\n")[1:]
    assert len(records) > 2
    for record in records:
        word, *lines = record.partition("<end>")[0].splitlines()
        printed = {line.rsplit(" ", 6)[0]: line.split()[-5:] for line in lines}
        for ngram, bucket in subwords.ngrams(word):
            assert_allclose(subwords.vectors[bucket], np.float32(printed[ngram]), atol=1e-4)


def test_words_hashed_in_another_encoding_keep_their_vectors(shared_data, tmp_path):
    arrays = formats.read(shared_data / "formats/cp852_fasttext.bin", encoding="cp852")
    formats.write(tmp_path / "utf8.bin", arrays, "fasttext")
    assert_allclose(formats.read(tmp_path / "utf8.bin").vectors, arrays.vectors, atol=1e-5)


@pytest.mark.parametrize(
    ("format", "options"),
    [("word2vec", {}), ("word2vec-binary", {"binary": True}), ("glove", {"no_header": True})],
)
@pytest.mark.parametrize("name", ["out", "out.gz"])
def test_gensim_and_we_read_each_other(format, options, name, arrays, gensim_models, tmp_path):
    path = str(tmp_path / name)
    formats.write(path, arrays, format)
    keyed = gensim_models.KeyedVectors.load_word2vec_format(path, **options)
    assert keyed.index_to_key == WORDS
    assert_array_equal(keyed.vectors, arrays.vectors)
    keyed.save_word2vec_format(path, binary="binary" in options, write_header=format != "glove")
    assert_array_equal(formats.read(path).vectors, arrays.vectors)


def test_gensim_reads_our_fasttext_file(arrays, gensim_models, tmp_path):
    formats.write(tmp_path / "out.bin", arrays, "fasttext")
    model = gensim_models.fasttext.load_facebook_model(str(tmp_path / "out.bin"))
    assert_allclose(model.wv[WORDS[:3]], arrays.vectors[:3], atol=1e-6)
    assert_allclose(model.wv[UNKNOWN], list(map(arrays.subwords.compose, UNKNOWN)), atol=1e-6)
    assert_array_equal(model.syn1neg, arrays.context_vectors)


@pytest.mark.parametrize("dropped", [{}, {"states": ()}, {"subwords": None}])
def test_fasttext_prints_our_vectors(dropped, arrays, fasttext, tmp_path):
    arrays = replace(arrays, **dropped)
    formats.write(tmp_path / "out.bin", arrays, "fasttext")
    output = fasttext("print-word-vectors", tmp_path / "out.bin", text=" ".join(WORDS + UNKNOWN))
    unknown = [arrays.subwords.compose(word) if arrays.subwords else [0] * 5 for word in UNKNOWN]
    assert_allclose(printed_vectors(output), [*arrays.vectors, *unknown], 1e-4, 1e-6)


def test_a_supervised_model_gives_its_words_and_its_ftz_is_refused(fasttext, tmp_path):
    text, model = tmp_path / "text", tmp_path / "model"
    text.write_text("".join(f"__label__{n % 2} wörd{n} both\n" for n in range(300)), "utf-8")
    options = "-dim 4 -minn 2 -maxn 3 -bucket 50 -thread 1 -epoch 1"
    fasttext("supervised", "-input", text, "-output", model, *options.split())
    arrays = formats.read(tmp_path / "model.bin")
    output = fasttext("print-word-vectors", f"{model}.bin", text=" ".join(arrays.vocabulary))
    assert len(arrays.vocabulary) == 302
    assert_allclose(arrays.vectors, printed_vectors(output), 1e-4, 1e-6)
    fasttext("quantize", "-input", text, "-output", model)
    with pytest.raises(ValueError, match="quantised"):
        formats.read(tmp_path / "model.ftz")


def test_floret_and_cut_fasttext_files_are_refused(arrays, tmp_path):
    path = tmp_path / "out.bin"
    formats.write(path, arrays, "fasttext")
    content = path.read_bytes()
    after_max_n = 8 + 11 * 4
    path.write_bytes(content[:after_max_n] + struct.pack("<2i", 2, 2) + content[after_max_n:])
    with pytest.raises(ValueError, match="floret"):
        formats.read(path)
    for length in range(4, len(content), 7):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match=r"out\.bin: byte \d+"):
            formats.read(path)


def test_to_gensim_survives_gensims_own_save(arrays, gensim_models, tmp_path):
    gensim_objects.to_gensim(arrays).save(str(tmp_path / "keyed"))
    keyed = gensim_models.KeyedVectors.load(str(tmp_path / "keyed"))
    assert_allclose(keyed[WORDS], arrays.vectors, atol=1e-6)
    assert_allclose(keyed[UNKNOWN], list(map(arrays.subwords.compose, UNKNOWN)), atol=1e-6)
    assert keyed.get_vecattr("naïve", "count") == 8
    plain = gensim_objects.to_gensim(replace(arrays, subwords=None))
    assert plain.most_similar(arrays.vectors[2], topn=1)[0][0] == WORDS[2]
    assert not np.shares_memory(plain.vectors, arrays.vectors)


def test_from_gensim_takes_models_and_keyed_vectors(gensim_models):
    model = gensim_models.FastText([WORDS] * 9, vector_size=4, min_count=1, bucket=50, sample=0)
    arrays = gensim_objects.from_gensim(model)
    assert list(arrays.vocabulary) == model.wv.index_to_key
    assert arrays.vocabulary.counts.tolist() == [9] * 6
    assert_array_equal(arrays.vectors, model.wv.vectors)
    assert_array_equal(arrays.context_vectors, model.syn1neg)
    assert_allclose(arrays.subwords.compose("тесты"), model.wv["тесты"], atol=1e-6)
    numbered = gensim_models.Word2Vec([[7, 2**40]], vector_size=4, min_count=1)
    assert set(gensim_objects.from_gensim(numbered.wv).vocabulary) == {7, 2**40}
    with pytest.raises(TypeError, match="gensim"):
        gensim_objects.from_gensim("model.bin")
