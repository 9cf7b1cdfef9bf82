"""Splitting and counting, against a plain twin."""

import pickle
import random
import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv

DATA = Path(__file__).parents[1] / "data"
ATOMS = ["a", "b", "Cat", "é", "ΟΔΟΣ", "x" * 14, "слово", "\xa0", "\x85", "\x1c", "\u2028", ","]
GAPS = [" ", " ", " ", "\t", "\v", "\f", "\n", "\n", "\r\n", "\r"]


def plain_sentences(text, boundary="line"):
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    separator = {"line": r"\n", "paragraph": r"\n\s*\n", "file": r"(?!)"}[boundary]
    parts = re.split(separator, text, flags=re.ASCII)
    return [tokens for part in parts if (tokens := re.findall(r"\S+", part, re.ASCII))]


def assert_encodes(corpus, sentences, min_count=1, max_vocab=None):
    counts = Counter(token for sentence in sentences for token in sentence)
    kept = [each for each in counts.most_common(max_vocab) if each[1] >= min_count]
    rows = {word: row for row, (word, _) in enumerate(kept)}
    assert corpus.most_common() == kept
    assert corpus.distinct == len(counts)
    assert corpus.ids.tolist() == [rows.get(t, len(rows)) for each in sentences for t in each]
    assert corpus.sentence_ends.tolist() == np.cumsum([len(each) for each in sentences]).tolist()


def write(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize("boundary", ["line", "paragraph", "file"])
@pytest.mark.parametrize("lowercase", [False, True])
def test_random_text_splits_as_the_twin_does(tmp_path, boundary, lowercase):
    rng = random.Random(1)
    reading = {"tokenize": "whitespace", "boundary": boundary, "lowercase": lowercase}
    for length in [*range(70), 900_000]:
        text = "".join([*rng.choices(ATOMS + GAPS, k=length), "z"])
        path = write(tmp_path / "text", text)
        expected = plain_sentences(text.lower() if lowercase else text, boundary)
        corpus = wv.Corpus(path, **reading, workers=2)
        assert_encodes(corpus, expected)
    with path.open("rb") as stream:
        streamed = wv.Corpus(stream, **reading)
    assert streamed.fingerprint == corpus.fingerprint


@pytest.fixture(scope="module")
def long_tail(tmp_path_factory):
    numbers = np.random.default_rng(0).zipf(1.15, (4000, 100)).tolist()
    sentences = [[f"{n}" if n % 3 else f"a-rather-long-word-{n}" for n in row] for row in numbers]
    path = tmp_path_factory.mktemp("corpus") / "tail.txt"
    return write(path, "\n".join(map(" ".join, sentences))), sentences


@pytest.mark.parametrize("cut", [{"min_count": 3}, {"max_vocab": 5000}])
@pytest.mark.parametrize(("workers", "memory"), [(1, None), (7, None), (3, "3MB")])
def test_counts_are_exact_for_any_workers_and_memory(long_tail, workers, memory, cut):
    path, sentences = long_tail
    corpus = wv.Corpus(path, workers=workers, memory=memory, **cut)
    assert_encodes(corpus, sentences, **cut)
    assert corpus.fingerprint == wv.Corpus(sentences).fingerprint


def test_a_vocabulary_that_cannot_fit_says_what_to_change(long_tail):
    with pytest.raises(MemoryError, match=r"needs about .* raise min_count"):
        wv.Corpus(long_tail[0], memory="3MB")


def test_a_long_sentence_keeps_every_token(tmp_path):
    tokens = ["p", "q"] * 300_000 + ["a", "b", "c", "d", "e"] * 800
    for source in (write(tmp_path / "line", " ".join(tokens)), [tokens]):
        assert_encodes(wv.Corpus(source, workers=4), [tokens])


def test_uneven_lines_are_each_read_once(tmp_path):
    sentences = [[f"s{n}", "x"] for n in range(9000)] + [[f"l{n}"] * 300 for n in range(900)]
    path = write(tmp_path / "text", "\n".join(map(" ".join, sentences)))
    assert_encodes(wv.Corpus(path, workers=2), sentences)


def test_a_wrapped_book_is_read_by_paragraph(tmp_path):
    path = write(tmp_path / "book", "it was\r\nlate\r\n \r\n\r\nwe\r\nleft\r\n")
    assert list(wv.Corpus(path, boundary="paragraph")) == [["it", "was", "late"], ["we", "left"]]


def test_words_lose_punctuation_and_capitals():
    line = unicodedata.normalize("NFD", "Cat, cat\xa0(CAT) don't — 3.14 Café well-known Ёж!")
    expected = ["cat", "cat", "cat", "don't", "3.14", "café", "well", "known", "ёж"]
    corpus = wv.Corpus([line, "..."], tokenize="words", lowercase=True)
    assert list(corpus) == [expected]
    assert list(map(corpus.reading.split, [line, "", ["A b"]])) == [expected, [], ["a b"]]


def test_a_function_is_not_stored():
    corpus = wv.Corpus(["A,b"], tokenize=lambda line: line.split(","), lowercase=True)
    assert list(corpus) == [["a", "b"]]
    with pytest.raises(ValueError, match="lists of tokens"):
        corpus.reading.split("a,b")


def test_the_fingerprint_sees_words_order_and_sentence_ends():
    texts = [["a b c"], ["a c b"], ["a b", "c"], ["a", "b c"], ["a b d"], ["ab c"], [[0, 1, 2]]]
    assert len({wv.Corpus(text).fingerprint for text in texts}) == len(texts)
    assert wv.Corpus(["a a b"], min_count=2).fingerprint == wv.Corpus(["a a b"]).fingerprint


def test_a_corpus_shows_its_counts():
    corpus = wv.Corpus(["b a a rare", "b a"], min_count=2)
    assert (corpus.words, corpus.counts.tolist()) == (["a", "b"], [3, 2])
    assert (corpus.count("b"), corpus.count("rare"), corpus.most_common(1)) == (2, 0, [("a", 3)])
    assert list(corpus) == [["b", "a", "a"], ["b", "a"]]
    assert repr(corpus) == "<Corpus: 6 tokens, 2 sentences, 2 of 3 words>"


def test_runs_may_cut_harder_but_not_softer():
    lines = ["a a a a b b b c c d"]
    corpus = wv.Corpus(lines, min_count=2)
    assert [corpus.kept(2), corpus.kept(3), corpus.kept(1, 2), corpus.kept(1, 3)] == [3, 2, 2, 3]
    assert wv.Corpus(corpus, min_count=3).words == ["a", "b"]
    with pytest.raises(ValueError, match="built with min_count=2"):
        corpus.kept(1)
    with pytest.raises(ValueError, match="built with max_vocab=2"):
        wv.Corpus(lines, max_vocab=2).kept(2, 3)
    with pytest.raises(ValueError, match="read with lowercase=False"):
        wv.Corpus(corpus, min_count=2, lowercase=True)


def test_an_empty_corpus_names_the_cause(tmp_path):
    for source in ([], [[]], ["", " "], write(tmp_path / "empty", ""), np.zeros((3, 0), int)):
        with pytest.raises(ValueError, match="0 tokens"):
            wv.Corpus(source)
    with pytest.raises(ValueError, match=r"min_count=5.* 3 tokens.* highest count is 2"):
        wv.Corpus(["a a b"], min_count=5)


@pytest.mark.parametrize(
    "option",
    [
        {"min_count": -1},
        {"min_count": 1.5},
        {"max_vocab": 0},
        {"tokenize": "spaces"},
        {"lowercase": "no"},
        {"boundary": "clause"},
        {"stop_words": "english"},
        {"format": "xml"},
        {"field": 3},
        {"padding": 0.5},
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"errors": "shrug"},
        {"phrases": True},
    ],
    ids=str,
)
def test_a_bad_option_is_named(option):
    with pytest.raises((TypeError, ValueError), match=next(iter(option))):
        wv.Corpus(["a b"], **option)


@pytest.mark.parametrize("source", [["a b a", "c a"], [[7, 2**40, 7], [-1]]])
def test_saving_and_pickling_keep_everything(tmp_path, source):
    corpus, path = wv.Corpus(source, max_vocab=2), tmp_path / "corpus.safetensors"
    corpus.save(path)
    copies = wv.Corpus.load(path), wv.Corpus(path, max_vocab=2), pickle.loads(pickle.dumps(corpus))
    for copy in copies:
        assert (list(copy), repr(copy)) == (list(corpus), repr(corpus))
        assert (copy.options, copy.fingerprint) == (corpus.options, corpus.fingerprint)
        assert not copy.ids.flags.writeable


def test_a_damaged_file_is_refused(tmp_path):
    corpus, path = wv.Corpus(["a b c d e f g h"]), tmp_path / "saved"
    corpus.save(path)
    whole, ids = path.read_bytes(), corpus.ids.tobytes()
    for damaged in (whole[:-3], whole.replace(ids, ids[::-1])):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"saved.*corrupt"):
            wv.Corpus.load(path, mmap=False)


def test_format_1_opens_and_fingerprints_have_not_changed():
    corpus = wv.Corpus.load(DATA / "corpus-1.safetensors")
    assert list(corpus) == [["new_york", "is", "big"], ["new_york", "at", "extraordinary-heights"]]
    assert corpus.phrases.scores == {"new_york": 12.5}
    assert corpus.fingerprint == wv.Corpus(list(corpus)).fingerprint
