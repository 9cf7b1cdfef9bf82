"""The contrastive encoder, and searching with it."""

import json
import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv
from generated_documents import corpus_of, generate
from numpy.testing import assert_allclose, assert_array_equal
from wordvec_rs._train.settings import SgdSettings
from wordvec_rs.cli import main

QUICK = {"dim": 64, "workers": 1}


def texts_of(count, seed=0, topics=6, length=12):
    """Few texts of a topic share a word, so only training brings them together."""
    random = np.random.default_rng(seed)
    words = np.array(
        [f"{n:x}" for n in np.random.default_rng(0).integers(2**32, size=150 * topics)]
    )
    drawn = 150 * (np.arange(count)[:, None] % topics) + random.integers(150, size=(count, length))
    return [" ".join(own) for own in words[drawn]]


def purity(docs, topics=6):
    rows = docs.documents.nearest(docs.infer(texts_of(60, 1, topics)), k=20).rows
    return np.mean(rows % topics == np.arange(60)[:, None] % topics)


TEXTS = texts_of(600)


@pytest.fixture(scope="module")
def docs():
    return wv.train_documents([*TEXTS, "invoice XK-4711 is overdue"], **QUICK, blend=1.0)


def test_it_is_the_default_and_learns_topics(docs):
    assert docs.options["method"] == "contrastive"
    assert docs.report.loss[-1] < 0.85 * docs.report.loss[0]
    assert purity(docs) > 0.98 > 0.7 > purity(wv.train_documents(TEXTS, **QUICK, epochs=0))
    assert_allclose(docs.infer(TEXTS), docs.documents.vectors[:-1], atol=1e-6)


def test_a_leading_part_works_alone(docs):
    small = docs.truncate(16)
    assert purity(small) > 0.95
    assert_allclose(small.infer(TEXTS[:9]), small.documents.vectors[:9], atol=1e-6)


def test_copies_are_not_each_others_negatives():
    for train, source in (wv.train_documents, ["a b c d"]), (wv.train_pairs, [("a b", "c d")]):
        assert train(source * 50, **QUICK).report.loss[0] < 1e-6


def test_a_deterministic_run_repeats_and_resumes(tmp_path):
    def interrupt(epoch):
        raise KeyboardInterrupt

    options = {"dim": 16, "epochs": 2, "batch_size": 16, "deterministic": True, "workers": 2}
    unbroken = wv.train_documents(TEXTS, **options)
    assert unbroken.report.details["threads"] == 2
    with pytest.raises(KeyboardInterrupt):
        wv.train_documents(TEXTS, checkpoint=tmp_path, on_epoch=interrupt, **options)
    resumed = wv.train_documents(TEXTS, checkpoint=tmp_path, **options)
    assert_array_equal(resumed.documents.vectors, unbroken.documents.vectors)


def test_many_threads_learn_what_one_does(monkeypatch):
    of = SgdSettings.of
    monkeypatch.setattr(SgdSettings, "of", lambda *given: of(*given)._replace(in_turn=True))
    corpus, options = (
        corpus_of(*generate([3] * 4000, 0)),
        {"dim": 32, "batch_size": 16, "epochs": 3},
    )
    one, many = (wv.train_documents(corpus, workers=n, **options).report for n in (1, 64))
    assert many.details["threads"] >= 8
    assert many.loss[-1] < 1.03 * one.loss[-1]


def test_bm25_is_okapis(docs):
    bags, query = [Counter(words) for words in wv.Corpus(TEXTS)], TEXTS[3].split()[:4]
    expected = np.zeros(len(bags))
    for word in query:
        counts = np.array([bag[word] for bag in bags])
        idf = np.log(1 + (len(bags) - (counts > 0).sum() + 0.5) / ((counts > 0).sum() + 0.5))
        expected += idf * 2.2 * counts / (counts + 1.2)  # every text has the mean length
    found = docs.index(TEXTS).search(" ".join(query), k=5, ranking="bm25")
    assert_allclose(found.scores[0], np.sort(expected)[:-6:-1], rtol=1e-5)
    assert_allclose(expected[found.rows[0]], found.scores[0], rtol=1e-5)


@pytest.mark.parametrize("ranking", ["hybrid", "cosine", "bm25"])
def test_a_code_is_found_and_an_unknown_word_is_not(docs, ranking):
    found = docs.search(["xk-4711", "", "  ", "Ωψξ"], k=1, ranking=ranking)
    assert found.words == [[600], [], [], []]


def test_titles_are_found_in_any_case_and_token_lists_stay():
    titles = ["Red Running Shoes XK-4711", "Blue Denim Jacket", "Steel Water Bottle"]
    for docs in wv.train_documents(titles), wv.train_pairs(list(zip("abc", titles, strict=True))):
        assert docs.search(["red shoes", "4711", "JACKET"], k=1).words == [[0], [0], [1]]
    assert "XK-4711" in wv.train_documents([title.split() for title in titles]).words.words


def test_the_cosine_is_that_of_the_vectors(docs):
    found = docs.search(TEXTS[:3], k=700, ranking="cosine")
    cosines = docs.infer(TEXTS[:3]) @ docs.documents.vectors.T
    assert_allclose(found.scores[:, :601], -np.sort(-cosines), atol=1e-5)
    assert (found.rows[:, 601:] == -1).all()


@pytest.mark.parametrize("method", ["sif", "dbow"])
def test_other_methods_search_too(method):
    docs = wv.train_documents(TEXTS, method=method, dim=16, epochs=5, workers=1)
    assert docs.search(TEXTS[7], k=1).words == [[7]]


def test_an_old_file_says_how_to_get_bm25():
    old = wv.DocumentVectors.load(
        Path(__file__).parents[1] / "data" / "documents-2-sif.safetensors"
    )
    with pytest.raises(ValueError, match=r"index\(corpus\)"):
        old.duplicates()


def test_a_file_and_a_pickle_search_alike(docs, tmp_path):
    docs.save(tmp_path / "docs")
    expected = docs.search(TEXTS[:5])
    for other in wv.DocumentVectors.load(tmp_path / "docs"), pickle.loads(pickle.dumps(docs)):
        assert_array_equal(other.search(TEXTS[:5]).scores, expected.scores)


def test_the_stored_encoder_of_version_4_gives_its_vectors():
    docs = wv.DocumentVectors.load(Path(__file__).parents[1] / "data" / "documents-4.safetensors")
    assert_allclose(docs.infer(["a cat", "a dog"]), docs.documents.vectors[:2], atol=1e-6)
    # An unknown word's n-grams come from the seed, and this document was indexed with one.
    assert_allclose(docs.infer(["a zebra"])[0], docs.documents["new"], atol=1e-6)
    assert docs.search("zebra", k=1).words == [["new"]]


def test_near_copies_are_grouped(docs):
    texts, random = texts_of(300, length=60), np.random.default_rng(0)
    copies = [" ".join(random.permutation(text.split())[6:]) for text in texts[:40]]
    forms = [f"dear {n}a your order {n}b has been sent to you today by post" for n in range(20)]
    found = docs.index([*texts, *copies, *forms]).duplicates()
    assert found == [[at, 300 + at] for at in range(40)]


def test_pairs_teach_a_translation(tmp_path):
    def translated(text):
        return " ".join(word[::-1] for word in text.split())

    pairs, new = [(text, translated(text)) for text in texts_of(3000, length=4)], texts_of(50, 1)
    rows = (json.dumps({"id": n, "q": q, "a": a}) for n, (q, a) in enumerate(pairs))
    (tmp_path / "pairs.jsonl").write_text("\n".join(rows))
    docs = wv.train_pairs(iter(pairs), **QUICK)
    from_file = wv.train_pairs(tmp_path / "pairs.jsonl", query="q", answer="a", **QUICK)
    assert_array_equal(from_file.documents.vectors, docs.documents.vectors)
    scores = wv.evaluate_search(docs.index(list(map(translated, new))), new, range(50), k=1)
    assert scores.recall > 0.95 and scores.bm25.recall == 0
    further = wv.train_pairs([("hello", "bonjour"), ("thanks", "merci")] * 9, init=docs)
    assert_array_equal(further.infer(new), docs.infer(new))
    assert further.search("thanks", k=1).words == [[1]]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([], "no pairs"),
        ([("a", "b"), ("c",)], "pair 1"),
        ([{"a": "x", "b": "y", "c": "z"}], "query="),
    ],
)
def test_what_is_no_pair_is_refused(pairs, message):
    with pytest.raises((TypeError, ValueError), match=message):
        wv.train_pairs(pairs)


def test_scores_by_hand(docs):
    notes = docs.index(["x x y", "x z z", "w w w"], keys=["a", "b", "c"])
    found = wv.evaluate_search(
        notes, ["x", "x", "x"], ["b", {"a": 1, "b": 2, "c": 1}, []], k=2
    ).bm25
    third = 1 / np.log2(3)
    assert found.ndcg == pytest.approx((third + (1 + 2 * third) / (2 + third)) / 2)
    assert (found.recall, found.mrr) == pytest.approx((5 / 6, 0.75))


def test_the_commands(tmp_path, monkeypatch, capsys):
    def run(line):
        assert main([*line.split(), "--json"]) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    rows = [f"d{n};{text}" for n, text in enumerate([*TEXTS[:60], TEXTS[0]])]
    Path("posts.csv").write_text("\ufeffid;text\r\n" + "\r\n".join(rows), "utf-8")
    Path("asked.jsonl").write_text(json.dumps({"text": TEXTS[5], "relevant": ["d5"]}))
    run("train-documents posts.csv --field text --keys id --dim 32 -o docs")
    run("train-pairs posts.csv --query id --answer text --init docs -o pairs")
    run("index pairs posts.csv --field text --keys id -o indexed")
    assert '"d5"' in run("search indexed --queries asked.jsonl --field text -k 1")
    assert '"d60"' in run("duplicates docs")
    assert json.loads(run("evaluate-search docs asked.jsonl"))["hybrid"]["ndcg"] == 1
    run("export-encoder docs -o encoder --dim 16")
    assert json.loads(Path("encoder/config.json").read_text())["hidden_dim"] == 16
