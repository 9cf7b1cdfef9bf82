import json
import pickle
from itertools import combinations

import numpy as np
import pytest
import wordvec_rs as wv
from wordvec_rs.bias import read_tests, read_word_lists
from wordvec_rs.bias._word_lists import read_words

X, Y, A, B = ([f"{letter}{n}" for n in range(4)] for letter in "xyab")


@pytest.fixture(scope="module")
def model():
    words = [f"{letter}{n}" for letter in "xyab" for n in range(30)] + ["<b>", "$x$", "zero"]
    vectors = np.random.default_rng(0).normal(size=(len(words), 12))
    vectors[-1] = 0
    return wv.Embeddings(words, vectors)


def plain_score(model, word):
    def cosine(other):
        u, v = model[word].astype(float), model[other].astype(float)
        return u @ v / np.linalg.norm(u) / np.linalg.norm(v)

    return np.mean([cosine(a) for a in A]) - np.mean([cosine(b) for b in B])


def test_published_result(shared_data):
    model = wv.load(shared_data / "eval" / "glove840B_weat7.vec")
    result = wv.weat(model, *read_word_lists(shared_data / "eval" / "caliskan2017.json", test=7))
    assert result.effect_size == pytest.approx(1.055015, abs=1e-5)
    assert result.statistic == pytest.approx(0.198923, abs=1e-5)
    assert (result.p_value, result.exact) == (202 / 12870, True)
    assert result.interval[0] < result.effect_size < result.interval[1] < 2
    assert "Math / Arts against Male terms / Female terms" in repr(result)
    assert "symphony" in repr(result)


def test_scores_follow_their_definitions(model):
    scores = [plain_score(model, word) for word in X + Y]
    result = wv.weat(model, X, Y, A, B)
    assert list(result.scores.values()) == pytest.approx(scores)
    assert result.statistic == pytest.approx(sum(scores[:4]) - sum(scores[4:]))
    assert result.effect_size == pytest.approx(result.statistic / 4 / np.std(scores, ddof=1))
    assert wv.association(model, X, A, B) == pytest.approx(np.mean(scores[:4]))
    assert wv.association(model, "x0", A, B) == pytest.approx(scores[0])


@pytest.mark.filterwarnings("ignore:X has")
@pytest.mark.parametrize(("xs", "ys"), [(1, 1), (4, 4), (7, 7), (2, 9), (9, 2), (6, 5)])
def test_exact_p_counts_every_partition(model, xs, ys):
    x, y = [f"x{n}" for n in range(xs)], [f"y{n}" for n in range(ys)]
    scores = [plain_score(model, word) for word in x + y]
    sums = [sum(subset) for subset in combinations(scores, xs)]
    expected = sum(total >= sums[0] for total in sums) / len(sums)
    assert wv.weat(model, x, y, A, B).p_value == expected


def test_sampled_p_is_seeded_and_near_the_exact_one(model, monkeypatch):
    x, y = [f"x{n}" for n in range(15)], [f"y{n}" for n in range(15)]
    exact = wv.weat(model, x, y, A, B)
    monkeypatch.setattr("wordvec_rs.bias._weat.MAX_EXACT_TARGETS", 0)
    first, again, other = (wv.weat(model, x, y, A, B, seed=seed) for seed in (1, 1, 2))
    assert exact.exact and not first.exact
    assert first == again
    assert first.p_value != other.p_value and first.interval != other.interval
    assert first.p_value == pytest.approx(exact.p_value, abs=0.006)


def test_sampled_p_is_never_zero(model):
    ranked = sorted((w for w in model.words if w[0] in "xy"), key=lambda w: -plain_score(model, w))
    assert wv.weat(model, ranked[:30], ranked[30:], A, B, permutations=999).p_value == 1 / 1000


def test_interval_matches_a_plain_bootstrap(model):
    rng = np.random.default_rng(5)
    unit = [model[w] / np.linalg.norm(model[w], axis=1, keepdims=True) for w in (X, Y, A, B)]
    effects = []
    for _ in range(3000):
        x, y, a, b = (rows[rng.integers(0, 4, 4)] for rows in unit)
        s = np.vstack([x, y]) @ (a.mean(0) - b.mean(0))
        effects.append((s[:4].mean() - s[4:].mean()) / s.std(ddof=1))
    interval = wv.weat(model, X, Y, A, B, confidence=0.8).interval
    assert interval == pytest.approx(np.quantile(effects, [0.1, 0.9]), abs=0.1)


def test_unknown_words_are_listed_or_dropped_on_request(model):
    with pytest.raises(KeyError, match=r"rose \(in X\); ant, bee \(in B\)"):
        wv.weat(model, [*X, "rose"], Y, A, [*B, "ant", "bee"])
    result = wv.weat(model, [*X, "rose"], Y, A, B, missing="drop")
    assert result.dropped == {"X": ["rose"]}
    assert result.effect_size == wv.weat(model, X, Y, A, B).effect_size
    assert "dropped from X" in repr(result)
    with pytest.warns(UserWarning, match="X has 3 words and Y has 4"):
        wv.weat(model, [*X[:3], "rose"], Y, A, B, missing="skip")
    with pytest.warns(UserWarning, match="rose"):
        wv.association(model, [*X, "rose"], A, B, missing="drop")


@pytest.mark.parametrize(
    ("lists", "options", "message"),
    [
        ((X, [], A, B), {}, "Y is empty"),
        ((X, [*Y[:3], "x1"], A, B), {}, "X and Y overlap: both hold x1"),
        ((X, Y, A, [*B, "a0"]), {}, "A and B overlap"),
        ((X, Y, [*A, "a2"], B), {}, "A repeats a2"),
        ((X, Y, A, ["ant"]), {"missing": "drop"}, "no word of B"),
        ((X, Y, A, B), {"missing": "zero"}, "missing must be"),
        ((X, Y, A, B), {"permutations": 0}, "at least 1"),
        ((X, Y, A, B), {"confidence": 95}, "between 0 and 1"),
    ],
)
def test_bad_lists_and_options(model, lists, options, message):
    with pytest.raises(ValueError, match=message):
        wv.weat(model, *lists, **options)


def test_lists_are_read_as_the_corpus_was():
    model = wv.train([" ".join(X + Y + A + B)] * 5, lowercase=True, dim=4, epochs=1)
    assert wv.weat(model, map(str.upper, X), Y, A, B) == wv.weat(model, X, Y, A, B)
    with pytest.raises(ValueError, match="X repeats x0"):
        wv.weat(model, [*X, "X0"], Y, A, B)


def test_zero_vectors_give_zeros(model):
    assert wv.association(model, "zero", A, B) == 0
    result = wv.weat(wv.Embeddings(X + Y + A + B, np.zeros((16, 3))), X, Y, A, B)
    assert (result.effect_size, result.p_value, result.interval) == (0, 1, (0, 0))


def test_result_prints_words_as_typed_and_travels(model):
    result = wv.weat(model, ["<b>", "x0"], ["$x$", "y0"], A, B)
    assert "<b>, x0" in repr(result) and "$x$, y0" in repr(result)
    assert "&lt;b&gt;" in result._repr_html_() and "$x$" not in result._repr_html_()
    assert json.loads(json.dumps(result.to_dict()))["lists"]["X"]["words"] == ["<b>", "x0"]
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"B": B, "A": A, "X": X, "Y": Y, "note": "any order"}),
        json.dumps({"flowers": X, "insects": Y, "good": A, "bad": B}),
        json.dumps(
            [{r: {"name": r, "words": w} for r, w in zip("XYAB", (X, Y, A, B), strict=True)}]
        ),
        json.dumps({"first": {"x": X, "y": Y, "a": A, "b": B}}),
        "\ufeff# a test\r\nX: x0,\xa0x1,x2, x3\r\n\r\nY:\r\ny0\r\ny1\ty2;y3\r\nB: b0 b1 b2 b3\r\n"
        "A: a0 a1 a2 a3",
        "some flowers: x0 x1 x2 x3\ninsects: y0 y1 y2 y3\ngood: a0 a1 a2 a3\nbad: b0 b1 b2 b3\n",
    ],
)
def test_lists_from_a_file(model, tmp_path, text):
    (path := tmp_path / "lists").write_bytes(text.encode())
    assert wv.weat(model, path) == wv.weat(model, X, Y, A, B)


def test_one_list_from_a_file_and_integer_keys(tmp_path):
    model = wv.Embeddings(range(10, 16), np.random.default_rng(1).normal(size=(6, 3)))
    (path := tmp_path / "items").write_text("10\n11\n")
    assert wv.association(model, path, 12, [13]) == wv.association(model, [10, 11], [12], [13])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('cup\n"tea pot"\n"#tea"\n""\n# mug\n', ["cup", "tea pot", "#tea"]),
        ("cup, “tea pot”,\xa0mug", ["cup", "tea pot", "mug"]),
        ('cup mug,\n"a, b" 5" "\n', ["cup", "mug", "a, b", '5"', '"']),
        ("[UNK]\ncup\n", ["[UNK]", "cup"]),
        (' [\n"tea pot", 7]', ["tea pot", 7]),
    ],
)
def test_entries_of_a_list(tmp_path, text, words):
    (path := tmp_path / "words.txt").write_text(text, "utf-8")
    assert list(read_words(path)) == words


@pytest.mark.parametrize(
    "text",
    [
        "cup\ntea pot\n=1\n",
        "cup,tea pot,=1",
        "\ufeffWord\r\ncup\r\n\r\ntea pot\r\n=1\r\n",
        ",word,score\n0,cup,0.5\n1,tea pot,0.4\n2,'=1,0.1\n",
        "Tableware\n\nnote;term\nsmall;cup\n;tea pot\nodd;=1\n",
    ],
)
def test_a_list_in_a_table(tmp_path, text):
    (path := tmp_path / "words.csv").write_bytes(text.encode())
    assert read_words(path) == ("cup", "tea pot", "=1")


def test_a_table_must_show_its_column_of_words(tmp_path):
    (path := tmp_path / "words.csv").write_text("cup,small\nmug,large\n")
    with pytest.raises(ValueError, match="several columns"):
        read_words(path)


def test_damaged_json_is_not_read_as_words(tmp_path):
    (path := tmp_path / "words.json").write_text('// exported\n["cup"]')
    with pytest.raises(ValueError, match="malformed JSON"):
        read_words(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found none"),
        ("rose tulip\n", "line 1: a list starts with a label"),
        ("X: a\nY: b\nA: c\n", "found X, Y, A"),
        ("Y: a\nX: b\ngood: c\nbad: d", "found Y, X, good, bad"),
        ("X: he, young man\nY: b\nA: c\nB: d", "'young man' may be one entry or several"),
        ("X:\nhe\nhim\nyoung man\nY: b\nA: c\nB: d", "'young man' may be one entry or several"),
        ('{"X": ["a"],\n "Y" ["b"]}', "malformed JSON.*line 2"),
        ('{"X": [1.5], "Y": [], "A": [], "B": []}', "array of strings"),
        pytest.param("[" * 200_000, "nested deeper than the limit", id="deep"),
        ("[1, 2]", "a test is an object"),
        ("X: a\nY: caf\xe9", "line 2: not utf-8"),
    ],
)
def test_bad_files(tmp_path, text, message):
    (path := tmp_path / "lists").write_text(text, "latin-1")
    with pytest.raises(ValueError, match=message):
        read_word_lists(path)


def test_a_file_of_several_tests_needs_a_choice(tmp_path):
    tests = [{"test": "one", "X": X, "Y": Y, "A": A, "B": B}, {"X": Y, "Y": X, "A": A, "B": B}]
    (path := tmp_path / "tests.json").write_text(json.dumps(tests))
    assert list(read_tests(path)) == ["one", "2"]
    assert list(read_word_lists(path, 2).X) == Y
    with pytest.raises(ValueError, match="holds the tests one, 2"):
        read_word_lists(path)
