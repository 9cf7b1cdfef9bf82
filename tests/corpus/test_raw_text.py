"""Tokenisers, sentence boundaries and stop words for text that nobody has prepared."""

import io
import random
from pathlib import Path

import pytest
import wordvec_rs as wv

DATA = Path(__file__).parents[1] / "data"
SEGMENTED = ["我们 喜欢 音乐 。", "ฉัน ชอบ ดนตรี"]


@pytest.mark.parametrize(
    ("tokenize", "expected"),
    [
        ("words", "My sister in law well she's 3.5 mother"),
        ("hyphenated", "My sister-in-law well she's 3.5 mother"),
        ("segmented", "My sister-in-law--well—she's 3.5 mother"),
    ],
)
def test_tokenisers_and_a_model_that_remembers_them(tmp_path, tokenize, expected):
    text = "“My sister-in-law--well—she's - 3.5 mother-,”"
    assert list(wv.Corpus([text], tokenize=tokenize)) == [expected.split()]
    wv.train([text], tokenize=tokenize, min_count=1, epochs=0).save(tmp_path / "model")
    (rows,) = wv.load(tmp_path / "model").encode([text])
    assert rows.tolist() == list(range(len(expected.split())))


@pytest.mark.parametrize("tokenize", ["segmented", "words"])
def test_segmented_text_keeps_its_words(tokenize):
    corpus = wv.Corpus([*SEGMENTED, "「กีฬา」\u3000好，"], tokenize=tokenize)
    assert corpus.words == ["我们", "喜欢", "音乐", "ฉัน", "ชอบ", "ดนตรี", "กีฬา", "好"]


@pytest.mark.parametrize(
    "words",
    ["我们 喜欢 音乐", "私 は 東京 で ラーメン を 食べる", "ฉัน ชอบ ดนตรี", "我们 喜欢 rust 语言"],
)
def test_scripts_without_spaces_get_words(tmp_path, words):
    text = words.replace(" ", "")
    wv.train([text], min_count=1, epochs=0).save(tmp_path / "model")
    model = wv.load(tmp_path / "model")
    assert [model.words[row] for row in model.encode([text])[0]] == words.split()


def test_a_long_stretch_without_spaces_loses_nothing():
    text = "我们喜欢音乐" * 5000
    assert "".join(next(iter(wv.Corpus([text])))) == text


def test_a_model_of_release_0_1_keeps_single_characters():
    old = wv.load(DATA / "model-characters.safetensors")
    new = wv.train(["我们喜欢音乐"], init=old, epochs=0)
    for model in (old, new):
        assert [model.words[row] for row in model.encode(["喜欢音乐"])[0]] == list("喜欢音乐")
    assert new.words == old.words


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Dinner:) or :-( ?", "dinner :) or :-( ?"),
        ("free $$$ don't pay $3.50!!!!!!", "free $$$ don't pay $ 3.50 !!!"),
        ("ok👍🏽👍🏽 ❤\ufe0f ❤ 🇫🇷", "ok 👍🏽 👍🏽 ❤ ❤ 🇫🇷"),
        ("a\u00a0b\u200b “c”", "a b “ c ”"),
        ("喜欢音乐！", "喜欢 音乐 ！"),
    ],
)
def test_punctuation_and_emoji_can_be_tokens(text, tokens):
    assert list(wv.Corpus([text], tokenize="punctuated", lowercase=True)) == [tokens.split()]


@pytest.mark.parametrize("tokenize", ["whitespace", str.split])
def test_sentences_end_by_unicode_rules(tokenize):
    text = 'It cost 3.5 p. a day. "Why?" He left!\nNext line。下一句'
    expected = ["It cost 3.5 p. a day.", '"Why?"', "He left!", "Next line。", "下一句"]
    for source, documents in [([text], 1), (io.StringIO(text), 2)]:
        corpus = wv.Corpus(source, boundary="sentence", tokenize=tokenize)
        assert ([" ".join(each) for each in corpus], corpus.documents) == (expected, documents)


def test_sentences_and_stop_words_do_not_depend_on_where_text_is_cut(tmp_path):
    rng = random.Random(0)
    text = " ".join(rng.choices(["Up.", "low.", "12", "(", "word", "the", "Who?"], k=300_000))
    (tmp_path / "text").write_text(text)
    options = {"boundary": "sentence", "stop_words": ["the", "12"]}
    # A function is given the sentences of the whole line.
    expected = wv.Corpus([text], tokenize=str.split, **options)
    for source in (tmp_path / "text", io.StringIO(text), [text]):
        corpus = wv.Corpus(source, tokenize="whitespace", memory="20MB", **options)
        assert corpus.fingerprint == expected.fingerprint


def test_stop_words_leave_the_corpus_that_never_had_them():
    rng = random.Random(0)
    lists = [rng.choices(["The", "of", "a", "b", "c"], k=rng.randrange(4)) for _ in range(99)]
    expected = wv.Corpus([[word for word in each if len(word) == 1] for each in lists])
    for source in (lists, list(map(" ".join, lists))):
        corpus = wv.Corpus(source, stop_words={"THE", "of"}, lowercase=True)
        assert (corpus.words, corpus.fingerprint) == (expected.words, expected.fingerprint)
        assert corpus.document_ends.tolist() == expected.document_ends.tolist()
    assert list(wv.Corpus([[1, 2, 3]], stop_words=[2])) == [[1, 3]]

    model = wv.train(corpus, stop_words=("of", "The"), epochs=0)
    assert [rows.tolist() for rows in model.encode(["The of", ["of"]])] == [[], []]
    assert "of" not in wv.train(["a of b"] * 9, init=model, epochs=0)
    with pytest.raises(ValueError, match="stop_words was settled"):
        wv.train(corpus, stop_words=["a"])
