"""A corpus knows its documents, and can be made of chosen ones without reading again."""

import gzip
import io
import pickle
import random
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv
from wordvec_rs.corpus import Reading, Shard

DATA = Path(__file__).parent.parent / "data"
TOKENIZERS = pytest.mark.parametrize("tokenize", ["whitespace", str.split])


def documents(corpus):
    words = [*corpus.words, None]
    tokens = [words[min(row, len(words) - 1)] for row in corpus.ids.tolist()]
    return [tokens[start:end] for start, end in pairwise([0, *corpus.document_ends.tolist()])]


def assert_same(corpus, expected):
    assert (corpus.words, corpus.fingerprint) == (expected.words, expected.fingerprint)
    for name in ("counts", "ids", "sentence_ends", "document_ends"):
        assert getattr(corpus, name).tolist() == getattr(expected, name).tolist(), name


@TOKENIZERS
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_documents_of_one_file_are_its_lines(tmp_path, tokenize, end):
    expected = [[], ["a", "b"], [], [], ["c"]]
    for tail, more in [("", []), (end, []), (end * 2, [[]]), (end + " ", [[]])]:
        text = "\ufeff" + end.join(["", "a b", "", " ", "c"]) + tail
        (tmp_path / "only.txt").write_bytes(text.encode())
        streams = io.StringIO(text, newline=""), io.BytesIO(gzip.compress(text.encode()))
        for source in (tmp_path / "only.txt", tmp_path, *streams):
            assert documents(wv.Corpus(source, tokenize=tokenize)) == expected + more


@TOKENIZERS
@pytest.mark.parametrize("boundary", ["line", "paragraph", "file", "sentence"])
@pytest.mark.parametrize("first", ["", "a\n\nb\n"])
def test_the_documents_of_several_files_are_the_files(tmp_path, tokenize, boundary, first):
    texts = [first, "", "c d\ne", "\n"]
    for number, text in enumerate(texts):
        (tmp_path / str(number)).write_text(text)
    for source in (tmp_path, sorted(tmp_path.iterdir()), texts):
        corpus = wv.Corpus(source, tokenize=tokenize, boundary=boundary)
        assert documents(corpus) == [text.split() for text in texts]


def test_a_wrapped_file_has_a_document_for_each_paragraph():
    corpus = wv.Corpus(io.StringIO("a\nb\n\n\nc\n"), boundary="paragraph")
    assert documents(corpus) == [["a", "b"], ["c"]]


def test_each_element_is_a_document():
    corpus = wv.Corpus([[], "a\nb", ["c"], "", b"d", ()])
    assert documents(corpus) == [[], ["a", "b"], ["c"], [], ["d"], []]
    assert repr(corpus) == "<Corpus: 4 tokens, 4 sentences in 6 documents, 4 words>"
    assert documents(wv.Corpus(np.array([[0, 0], [7, 0]]), padding=0)) == [[], [7]]


def test_documents_survive_blocks_shards_and_phrases(tmp_path):
    rng = random.Random(0)
    lengths = [0, 0, 200_000, 0, *rng.choices([0, 1, 9], k=30_000), 0]
    lines = [" ".join(rng.choices(["new york", "ab", "cde"], k=length)) for length in lengths]
    path = tmp_path / "lines"
    path.write_text("".join(line + "\n" for line in lines))
    phrases = wv.Phrases.from_scores([{("new", "york"): 1.0}])
    for source in (path, lines, map(str.split, lines)):
        corpus = wv.Corpus(source, phrases=phrases, memory="40MB", workers=3)
        assert np.array_equal(corpus.document_ends, np.cumsum(lengths))
    assert sum(wv.Corpus(Shard(path, at, 3)).documents for at in range(3)) == len(lines)


@pytest.mark.parametrize("seed", range(5))
def test_a_selection_is_the_corpus_of_those_documents(seed):
    rng = random.Random(seed)
    texts = ["".join(rng.choices("abcdefg   \n", k=rng.randrange(12))) for _ in range(60)]
    baskets = [rng.choices(range(-3, 30), k=rng.randrange(4)) for _ in range(60)]
    chosen = rng.choices(range(-60, 60), k=40)
    for source in (texts, baskets):
        assert_same(wv.Corpus(source).select(chosen), wv.Corpus([source[at] for at in chosen]))


def test_a_selection_takes_slices_and_masks_and_keeps_dropped_words_dropped():
    corpus = wv.Corpus(["a a b", "rare b", "a"], min_count=2, lowercase=True)
    for indices in (slice(1, None), np.array([False, True, True]), range(1, 3), iter([1, 2])):
        chosen = corpus.select(indices)
        assert documents(chosen) == [[None, "b"], ["a"]]
        assert (chosen.distinct, chosen.options) == (3, corpus.options)
    assert (corpus.select([]).documents, corpus.select([]).tokens) == (0, 0)
    for indices, error in [([3], IndexError), ([-4], IndexError), ([True], IndexError)]:
        with pytest.raises(error):
            corpus.select(indices)
    for indices in (1, [0.5], [[0]], "0"):
        with pytest.raises(TypeError, match="flat sequence of integers"):
            corpus.select(indices)


def test_a_selection_trains_as_its_text_would():
    texts, options = ["a b c d", "c d e", "e a"] * 20, {"dim": 4, "workers": 1, "epochs": 1}
    chosen = wv.train(wv.Corpus(texts).select([1, 2] * 20), **options)
    assert np.array_equal(chosen.vectors, wv.train(texts[1:3] * 20, **options).vectors)


def test_a_corpus_from_ids():
    keys, ids = ["never", "b", "a"], [1, 2, 2]
    assert_same(wv.Corpus.from_ids(keys, ids, [0, 1, 1, 3]), wv.Corpus(["", "b", "", "a a"]))
    assert_same(wv.Corpus.from_ids(keys, ids, [1, 3], [3]), wv.Corpus(["b\na a"]))
    assert_same(wv.Corpus.from_ids(np.array([9, 7]), [1, 0], [2]), wv.Corpus([[7, 9]]))
    for bad_ids, ends in [([3], [1]), ([-1], [1]), (ids, [2]), (ids, [2, 1, 3]), (ids, [])]:
        with pytest.raises(ValueError, match=r"the id|sentence_ends"):
            wv.Corpus.from_ids(keys, bad_ids, ends)


def test_new_documents_are_read_as_a_model_read_its_own():
    options = {"tokenize": "words", "lowercase": True, "stop_words": ["the"]}
    assert documents(wv.Corpus.read_new(["The Cat.", "the"], Reading.of(options))) == [["cat"], []]
    assert wv.Corpus.read_new([""], Reading.of(options)).documents == 1
    with pytest.raises(ValueError, match="split by a function"):
        wv.Corpus.read_new(["text"], Reading.of({"tokenize": "custom"}))


def test_stored_corpora_have_their_documents(tmp_path):
    old = wv.Corpus.load(DATA / "corpus-1.safetensors")
    assert documents(old) == list(old)
    new = wv.Corpus.load(DATA / "corpus-3.safetensors")
    assert documents(new) == [["the", "cat", "sat"], new.reading.split("我们喜欢音乐")]
    corpus = wv.Corpus({"text": ["a the b\nc", None, "a"]}, field="text", stop_words=["the"])
    corpus.save(tmp_path / "new")
    copies = [wv.Corpus.load(path) for path in (tmp_path / "new", DATA / "corpus-2.safetensors")]
    for copy in (*copies, pickle.loads(pickle.dumps(corpus))):
        assert documents(copy) == [["a", "b", "c"], [], ["a"]]
        assert (copy.nulls, copy.options) == (1, corpus.options)
        assert not copy.document_ends.flags.writeable
