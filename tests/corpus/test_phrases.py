"""Phrases, against gensim and worked values."""

import math
import pickle
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv

LINES = [f"w{n} new york times x{n}" for n in range(6)] + ["new day", "bank of america"]


def random_sentences(count):
    """Words of many lengths that often follow one another, and some that hold the delimiter."""
    rng = np.random.default_rng(0)
    words = ["of", "the", "w5_w6", "w6_w7", *(f"w{n}" + "я" * (n // 20) for n in range(4, 300))]
    steps = np.where(rng.random((count, 30)) < 0.4, 1, rng.integers(0, 300, (count, 30)))
    rows = np.where(rng.random((count, 30)) < 0.2, steps % 2, steps.cumsum(axis=1) % 300)
    return [[words[row] for row in sentence] for sentence in rows.tolist()]


@pytest.mark.parametrize("connectors", [(), ("of", "the")])
@pytest.mark.parametrize(("scoring", "threshold"), [("mikolov", 1.0), ("npmi", 0.2)])
def test_two_passes_are_those_of_gensim(scoring, threshold, connectors):
    gensim = pytest.importorskip("gensim.models.phrases")
    sentences = expected = random_sentences(4600)
    options = {"min_count": 3, "threshold": threshold, "connector_words": connectors}
    for passes in (1, 2):
        ours = wv.Phrases(sentences, scoring=scoring, passes=passes, **options)
        theirs = gensim.Phrases(expected, scoring=scoring.replace("mikolov", "default"), **options)
        if passes == 1:
            for sentence in sentences[:50]:
                words, scores = zip(*theirs.analyze_sentence(sentence), strict=True)
                assert ours.analyze(sentence) == list(
                    zip(words, map(pytest.approx, scores), strict=True)
                )
        expected = [theirs[sentence] for sentence in expected]
        assert ours.passes[-1]
        assert [ours.apply(sentence) for sentence in sentences] == expected
        assert list(wv.Corpus(sentences, phrases=ours)) == expected


def test_worked_scores():
    # 6 of `a b`, 2 of `a c`: 16 tokens, and 3 words and 2 pairs.
    lines = ["a b"] * 6 + ["a c"] * 2
    assert wv.Phrases(lines, min_count=2, threshold=0).scores == {"a_b": (6 - 2) / (8 * 6) * 5}
    npmi = wv.Phrases(lines, min_count=3, scoring="npmi").scores
    assert npmi == {"a_b": pytest.approx(math.log(2) / -math.log(6 / 16))}
    custom = wv.Phrases(lines, min_count=1, threshold=2, scoring=lambda a, b, ab, *_: ab)
    assert custom.scores == {"a_b": 6}


def test_results_do_not_depend_on_workers_or_memory():
    corpus = wv.Corpus(random_sentences(15_000))
    options = {"threshold": 1, "min_count": 10}
    expected = wv.Phrases(corpus, workers=1, **options)
    found = wv.Phrases(corpus, workers=5, memory="4MB", **options)
    with pytest.raises(MemoryError, match="raise min_count"):
        wv.Phrases(corpus, min_count=1, memory="1MB")
    assert len(expected) > 100
    assert list(found.scores.items()) == list(expected.scores.items())


@pytest.mark.parametrize("lead", range(4))
@pytest.mark.parametrize("unit", [["p"], ["p", "of"]])
def test_overlapping_phrases_are_joined_greedily_across_blocks(lead, unit):
    phrases = wv.Phrases.from_scores([{(*unit, "p"): 1.0}], connector_words=["of"])
    tokens = ["x"] * lead + unit * (300_000 // len(unit))
    assert list(wv.Corpus([tokens], phrases=phrases)) == [phrases.join(tokens)]


@pytest.mark.parametrize("delimiter", ["_", " ", "", "<->"])
def test_passes_build_longer_phrases(delimiter):
    phrases = wv.Phrases(
        LINES, min_count=2, threshold=[1, 1], passes=2, delimiter=delimiter, lowercase=True
    )
    longest = delimiter.join(["new", "york", "times"])
    assert longest in phrases
    assert phrases.apply("The New York Times") == ["the", longest]


def test_rare_words_are_joined_before_they_are_dropped():
    phrases = wv.Phrases.from_scores([{("new", "york"): 1.0}])
    corpus = wv.Corpus(["new york", "new rare york", "new_york"], phrases=phrases, min_count=2)
    assert corpus.most_common() == [("new_york", 2)]
    assert corpus.reading.split("in new york") == ["in", "new_york"]


def test_phrases_survive_saving_and_pickling(tmp_path):
    phrases = wv.Phrases(LINES, min_count=1, scoring="npmi", connector_words={"of"})
    phrases.save(tmp_path / "phrases")
    wv.Corpus(LINES, phrases=phrases).save(tmp_path / "corpus")
    for copy in (
        wv.Phrases.load(tmp_path / "phrases"),
        wv.Corpus.load(tmp_path / "corpus").phrases,
        pickle.loads(pickle.dumps(phrases)),
    ):
        assert copy == phrases
        assert copy.apply("of bank of america of") == ["of", "bank_of_america", "of"]


def test_format_1_opens():
    phrases = wv.Phrases.load(Path(__file__).parents[1] / "data" / "phrases-1.safetensors")
    assert phrases.scores == {"new_york": 12.5}


def test_phrases_stay_with_the_model(tmp_path):
    phrases = wv.Phrases(LINES, min_count=2, threshold=1)
    wv.train(LINES, phrases=phrases, min_count=1, dim=4, epochs=1).save(tmp_path / "model")
    model = wv.load(tmp_path / "model")
    assert [row.tolist() for row in model.encode(["new york"])] == [[model.index("new_york")]]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([[1, 2]], {}, "strings"),
        (LINES, {"scoring": "default"}, "mikolov"),
        (LINES, {"scoring": "npmi", "threshold": 10}, "from -1 to 1"),
        (LINES, {"threshold": math.nan}, "threshold"),
        (LINES, {"threshold": [1, 2]}, "passes=2"),
        (LINES, {"passes": 0}, "passes"),
        (LINES, {"connector_words": "of"}, "collection"),
    ],
)
def test_bad_input_is_named(source, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        wv.Phrases(source, **options)


def test_a_corpus_that_dropped_words_is_refused():
    with pytest.raises(ValueError, match="min_count=1"):
        wv.Phrases(wv.Corpus(LINES, min_count=2))
