"""With no `tokenize`, raw prose is split into words, and tokens and ids stay as they are."""

import gzip
import io
import json

import pytest
import wordvec_rs as wv
from wordvec_rs.corpus import Shard

RAW = {"tokenize": "words", "lowercase": True}
STORY = ["Paris, they say, is old. We went to Paris.", "The cat sat on a mat (at last)!"]
PROSE = [
    STORY,
    ["The cat sat.", "A dog ran."],
    ["How do I top up my card?", "my card has not arrived", "Is there a fee?"],
    ["@ann loved it!!! #films http://t.co/x1", "so tired today lol", "Best day ever, no joke"],
    ["it rained all morning. we stayed in and read"],
    ["Il pleut, dit-elle ; et alors ?"],
    ["Мы любим музыку. Они тоже."],
    ["मुझे संगीत पसंद है। वह घर गया।"],
    ["我们喜欢音乐，也喜欢电影。"],
    ["ฉันชอบดนตรีมาก เขาชอบกีฬา"],
]
TOKENISED = [
    ["the cat sat", "A Dog ran"],
    ["Mr. Smith , of the U.S. , did n't come .", "Why not ?"],
    ["mr. <unk> is chairman of <unk> n.v. and of acme corp. in N", "said <unk> inc."],
    ["= Title =", "A role @-@ playing game , by <unk> ."],
    ["SKU-9 SKU-10 sku-9", "A1:B2 85123A 22752"],
    ["https://a.org/Page? /usr/Bin/env www.b.com/x, C:\\Temp"],
    ["New_York is_in the U.S.", "Saint_Louis,_Missouri St._Paul"],
    ["the/DT Cat/NN ,/, sat/VBD ./."],
    ["我们 喜欢 音乐 。", "ฉัน ชอบ ดนตรี"],
]


def reading(result):
    return {name: result.options[name] for name in RAW}


@pytest.mark.parametrize("lines", PROSE)
def test_prose_is_split_into_words(lines):
    chosen, told = wv.Corpus(lines), wv.Corpus(lines, **RAW)
    assert (list(chosen), chosen.options) == (list(told), told.options)


@pytest.mark.parametrize("lines", TOKENISED)
def test_tokens_and_ids_stay_as_they_are(lines):
    corpus = wv.Corpus(lines)
    assert list(corpus) == [line.split() for line in lines]
    assert reading(corpus) == {"tokenize": "whitespace", "lowercase": False}


def test_every_source_gets_the_same_choice(tmp_path):
    text, records = "\n".join(STORY), [{"text": line} for line in STORY]
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "a.txt").write_text(STORY[0])
    (tmp_path / "folder" / "b.gz").write_bytes(gzip.compress(STORY[1].encode()))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    expected = list(wv.Corpus(STORY, **RAW))
    for source in (iter(STORY), io.StringIO(text), tmp_path / "folder", map(str.encode, STORY)):
        assert list(wv.Corpus(source)) == expected
    for source in (iter(records), tmp_path / "a.jsonl"):
        assert list(wv.Corpus(source, field="text")) == expected


def test_an_explicit_option_wins():
    assert "Paris," in wv.Corpus(STORY, tokenize="whitespace").words
    assert "paris," in wv.Corpus(STORY, tokenize="whitespace", lowercase=True).words
    assert wv.Corpus(STORY, tokenize="words").count("Paris") == 2
    assert wv.Corpus(STORY, lowercase=False).count("Paris") == 2
    assert wv.Corpus(["SKU-9"], lowercase=True).words == ["sku-9"]
    assert "Paris," in wv.Corpus(map(str.split, STORY)).words


def test_whatever_trains_on_text_chooses():
    small = {"min_count": 1, "dim": 4, "epochs": 1}
    assert reading(wv.train(STORY, **small)) == RAW
    assert reading(wv.train_documents(STORY, **small)) == RAW
    assert reading(wv.cooccurrences(STORY, min_count=1)) == RAW
    assert reading(wv.Phrases(STORY)) == RAW


def test_counts_are_looked_up_as_the_corpus_was_read():
    assert wv.Corpus(STORY).count("PARIS") == 2
    assert wv.cooccurrences(STORY, min_count=1, window=1).count("The", "Cat") == 1


def test_the_choice_is_made_once(tmp_path):
    small = {"min_count": 1, "epochs": 0}
    wv.train(STORY, **small).save(tmp_path / "prose")
    prose, ids = wv.load(tmp_path / "prose"), wv.train(["SKU-9 Paris"], **small)
    assert prose.encode(["PARIS"])[0].tolist() == [0]
    assert set(wv.train(["Old Rome"], init=prose, **small).words) == {*prose.words, "rome"}
    assert "Paris," in wv.train(STORY, init=ids, **small).words


@pytest.mark.parametrize("paris", ["Paris", "paris"])
def test_text_takes_the_case_of_vectors_that_store_no_options(paris):
    vectors = wv.Embeddings([paris, "cat"], [[1, 0], [0, 1]], counts=[5, 5])
    model = wv.train(STORY, init=vectors, min_count=1, epochs=0)
    assert [word for word in model.words if "aris" in word] == [paris]


def test_a_classifier_counts_emoticons_emoji_and_punctuation():
    texts = ["dinner :)", "dinner :(", "dinner 🎉", "dinner $$$", "dinner"]
    classifier = wv.train_classifier(texts * 20, list("abcde") * 20, workers=1)
    assert [best[0].label for best in classifier.predict(texts)] == list("abcde")


def test_a_corpus_is_split_as_its_phrases_were():
    phrases = wv.Phrases(["New York, then home.", "To New York!"], min_count=1, threshold=1)
    assert list(wv.Corpus(["In New York"], phrases=phrases)) == [["in", "new_york"]]


def test_shards_choose_alike(tmp_path):
    (tmp_path / "text").write_text("\n".join(STORY * 5 + ["No Marks Here"] * 40))
    shards = [wv.Corpus(Shard(tmp_path / "text", index, 3)) for index in range(3)]
    assert [reading(shard) for shard in shards] == [RAW] * 3


def test_prose_after_a_long_start_that_is_not(tmp_path):
    lines = ["A Title Without Marks"] * 13_000 + STORY * 5000
    (tmp_path / "text").write_text("\n".join(lines))
    assert reading(wv.Corpus(tmp_path / "text")) == reading(wv.Corpus(lines)) == RAW
    with pytest.raises(ValueError, match=r'goes on as raw prose.*tokenize="words"'):
        wv.Corpus(iter(lines))


def test_half_a_surrogate_pair_can_be_replaced():
    for source in (["a \ud83d"], [["a", "\ud83d"]]):
        assert [word[0] for word in wv.Corpus(source, errors="replace").words] == ["a", "\ufffd"]


def test_a_generator_may_reuse_its_list():
    def sentences(tokens):
        for word in "abc":
            tokens[:] = [word]
            yield tokens

    assert list(wv.Corpus(sentences([]))) == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize(
    "pairs",
    [
        [("How old is Paris?", "It is very old."), ("Who sat there?", "A cat")],
        [["how do i reset my password", "use the link on the page"]] * 3,
        [("what is it", "a small cat"), ("who are you", "the new teacher")],
        [("The film was dull.", "bad"), ("I loved all of it!", "good")],
        [["It rained all day.", "We stayed at home.", "It was dull."], ["Then the sun rose."]],
        [("你喜欢什么音乐？", "我喜欢古典音乐。")],
        [["It rained all day and so we stayed at home"], ["Then", "the sun rose " * 4]],
        [(f"The film was dull {n} times.", "bad", "2024", "ann", "7") for n in range(3)],
    ],
)
def test_sentences_are_not_tokens(pairs):
    calls = [wv.train, wv.train_documents, wv.Phrases, wv.cooccurrences]
    calls.append(lambda texts: wv.train_classifier(texts, range(len(pairs))))
    calls.append(lambda texts: wv.Corpus([{"pair": pair} for pair in texts], field="pair"))
    for call in calls:
        with pytest.raises(ValueError, match=f"{pairs[0][0][:10]}.*whole sentences"):
            call(iter(pairs))
    assert list(wv.Corpus(pairs, tokenize="whitespace")) == list(map(list, pairs))


@pytest.mark.parametrize("lists", [[["the", "cat"], ["sat"]], [[17, 4], [4, 9]]])
def test_printed_lists_are_not_text(tmp_path, lists):
    texts = list(map(str, lists))
    (lines := tmp_path / "lists.txt").write_text("\n".join(texts))
    (table := tmp_path / "lists.csv").write_text("id,t\n" + "".join(f'1,"{t}"\n' for t in texts))
    for source, field in [(texts, None), (lines, None), (table, "t")]:
        with pytest.raises(ValueError, match="is a printed list"):
            wv.Corpus(source, field=field)
    assert wv.Corpus(texts, tokenize="words").words[0] in ("the", "4")
    assert list(wv.Corpus(lines, format="text")) == list(map(str.split, texts))
    assert list(wv.Corpus(["[1] a note", "[2]"])) == [["[1]", "a", "note"], ["[2]"]]


def test_lines_of_json_are_not_text():
    with pytest.raises(ValueError, match=r"is a JSON record.*json.loads"):
        wv.Corpus(['{"id": 1, "text": "The cat sat."}\n'] * 2)


@pytest.mark.parametrize(
    "lists",
    [
        [("New York", "Boston"), ("Los Angeles", "St. Louis")],
        [("WHITE HANGING HEART TEA LIGHT HOLDER", "SET OF 3 CAKE TINS PANTRY DESIGN")],
        [["red wool socks", "blue running shoes"], ["blue running shoes", "green hat", "a scarf"]],
        [["Help!", "Let It Be", "What Is Love?", "Come As You Are"]],
    ],
)
def test_tokens_may_have_spaces(lists):
    assert list(wv.Corpus(lists)) == list(map(list, lists))
