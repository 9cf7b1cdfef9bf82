import numpy as np
import pytest
import wordvec_rs as wv
from generated_documents import WORDS, corpus_of, generate, token_lists, topic_model
from wordvec_rs._query import in_context, occurrences

MODEL = topic_model()


@pytest.fixture(scope="module")
def corpus():
    return corpus_of(*generate(np.full(150, 3), seed=0))


def mean_context(model, texts, term, window=2):
    """The plain twin: the mean over a term's uses of the mean of the known words around each."""
    means = []
    for tokens in texts:
        for at in range(len(tokens)):
            if tokens[at : at + len(term)] == term:
                around = tokens[max(0, at - window) : at] + tokens[at + len(term) :][:window]
                if known := [word for word in around if word in model]:
                    means.append(model[known].mean(axis=0))
    return np.mean(means, axis=0)


def test_the_map_is_the_weighted_ridge_regression(corpus):
    from sklearn.linear_model import Ridge

    context, texts = MODEL.in_context(corpus, window=2), token_lists(corpus)
    words = [WORDS[row] for row in context.fitted]
    by_word = {word: [s for s in texts if word in s] for word in words}
    x = np.array([mean_context(MODEL, by_word[word], [word]) for word in words], np.float64)
    y, weights = MODEL[words], np.log1p([corpus.count(word) for word in words])
    ridge = Ridge(in_context._RIDGE * weights @ (x**2).mean(axis=1), fit_intercept=False)
    np.testing.assert_allclose(context.matrix, ridge.fit(x, y, weights).coef_.T, atol=1e-4)
    assert 0.3 < context.fit < np.mean([MODEL.similarity(w, context[w]) for w in words])


def test_an_unseen_word_and_a_phrase_get_their_contexts_vector(corpus, monkeypatch):
    monkeypatch.setattr(occurrences, "_CELLS_IN_CACHE", 64)
    monkeypatch.setattr(occurrences, "_POSITIONS_PER_SCAN", 500)
    model = MODEL.slim([word for word in WORDS if word != "t3w0"])
    context, texts = model.in_context(corpus, window=2), token_lists(corpus)
    for term in (["t3w0"], ["t0w0"], texts[5][:2], texts[-1][-3:]):
        expected = mean_context(model, texts, term) @ context.matrix
        np.testing.assert_allclose(context[" ".join(term)], expected, atol=1e-5)
    assert all(word.startswith("t3") for word in context.usage("t3w0").neighbors(3).words)

    even = np.arange(150) % 2 == 0
    expected = mean_context(model, token_lists(corpus.select(even)), ["t0w0"]) @ context.matrix
    for documents in (
        even,
        range(0, 150, 2),
        corpus.select(even),
        token_lists(corpus.select(even)),
    ):
        np.testing.assert_allclose(context.usage("t0w0", documents).vector, expected, atol=1e-5)


def test_lines_and_raw_text():
    texts = ["Cats chase mice.", "", "Dogs chase cats\nand cats sleep", "Mice fear dogs", "Cats"]
    model = wv.train(texts, tokenize="words", lowercase=True, min_count=1, dim=4, workers=1)
    context = model.in_context(texts, window=2)
    usage = context.usage("CATS")
    assert (usage.count, usage.documents.tolist()) == (3, [0, 2])
    windows = {
        (0, "", "chase"): ["chase", "mice"],
        (2, "chase", "and"): ["dogs", "chase", "and", "cats"],
        (2, "and", "sleep"): ["cats", "and", "sleep"],
    }
    uses = {line: model[words].mean(axis=0) @ context.matrix for line, words in windows.items()}
    mean = np.mean(list(uses.values()), axis=0)
    scores = {line: model.similarity(vector, mean) for line, vector in uses.items()}
    best_first = sorted(scores, key=scores.get, reverse=True)
    lines, expected = usage.lines(width=1), pytest.approx([*map(scores.get, best_first)], abs=1e-5)
    assert [(line.document, line.left, line.right) for line in lines] == best_first
    assert [line.score for line in lines] == expected
    assert usage.to_pandas()["score"].tolist() == expected
    quoted = context.usage("cats", ["cats chase mice"] * 3 + ["and cats sleep"]).lines()
    assert [line.document for line in quoted] == [0, 3, 1, 2]  # repeats come last
    assert "cats" not in usage.neighbors().words and "3 in 2 documents" in repr(usage)
    assert context.usage("wugs", ["Wugs chase mice!"]).lines()[0].right == "chase mice"

    with pytest.raises(KeyError, match="did you mean 'cats'"):
        context["catz"]
    with pytest.raises(KeyError, match="does not occur in these documents"):
        context["mice dogs"]
    with pytest.raises(ValueError, match="never occurs near"):
        context.usage("cats", [4])
    with pytest.raises(ValueError, match="no document 5"):
        context.usage("cats", [5])
    with pytest.raises(ValueError, match="2 entries for 5 documents"):
        context.usage("cats", [True, False])
    with pytest.raises(ValueError, match="has no token"):
        context["..."]
    with pytest.raises(ValueError, match="knows 0 of the corpus's words"):
        MODEL.in_context(texts)


def test_integer_keys():
    model = wv.Embeddings([7, 8, 2**40], np.eye(3))
    context = model.in_context([[7, 8, 5], [2**40, 5, 7], [8, 2**40]])
    assert context.usage(5).count == 2 and context.usage([8, 5]).count == 1
