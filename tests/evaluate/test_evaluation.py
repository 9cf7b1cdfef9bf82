import json
import re
from itertools import pairwise

import numpy as np
import pytest
import wordvec_rs as wv
from scipy import stats
from wordvec_rs import plot
from wordvec_rs._evaluate.datasets import read_items

PAIRS = [("cat", "dog", 7.5), ("cat", "car", 1.25), ("bus", "car", 8.0), ("dog", "sun", 1.25)]
QUESTIONS = [("man", "king", "woman", "queen"), ("go", "went", "see", "saw")]


@pytest.fixture
def write(tmp_path):
    def write(text):
        (path := tmp_path / "set.txt").write_bytes(text.encode())
        return path

    return write


@pytest.fixture(scope="module")
def grid():
    """Word `r3c5` is near row 3 + column 5, so most analogies hold. Some come in two cases."""
    rng = np.random.default_rng(0)
    rows, columns = rng.normal(size=(2, 12, 16))
    cells = [(r, c) for r in range(12) for c in range(12)]
    words = [f"r{r}c{c}" for r, c in cells] + [f"R{r}C{c}" for r, c in cells[::2]]
    vectors = np.array([rows[r] + columns[c] for r, c in cells + cells[::2]])
    order = rng.permutation(len(words))
    noisy = vectors + 0.5 * rng.normal(size=vectors.shape)
    return wv.Embeddings([words[n] for n in order], noisy[order])


def as_gensim(model):
    vectors = pytest.importorskip("gensim.models").KeyedVectors(model.dim)
    vectors.add_vectors(list(model.words), model.vectors.copy())
    return vectors


def grid_questions():
    rng, lines = np.random.default_rng(1), []
    for number in range(300):
        (r, s), (c, d) = (rng.choice(13, 2, replace=False) for _ in "rc")
        lines += [f": part{number}"] * (number % 100 == 0)
        lines.append(f"r{r}c{c} r{r}c{d} R{s}C{c} r{s}c{d}")
    return "\n".join(lines)


OPTIONS = [
    ({}, {}),
    ({"among": 150}, {"restrict_vocab": 150}),
    ({"ignore_case": False}, {"case_insensitive": False}),
    ({"missing": "zero"}, {"dummy4unknown": True}),
]


@pytest.mark.parametrize(("ours", "theirs"), OPTIONS)
def test_analogies_equal_gensims(grid, write, ours, theirs):
    path = write(grid_questions())
    result = wv.evaluate(grid, path, **ours)
    score, sections = as_gensim(grid).evaluate_word_analogies(str(path), **theirs)
    assert 0.1 < result.score == score < 0.95
    assert 0 < result.coverage < 1
    for section in sections[:-1]:
        right, wrong = len(section["correct"]), len(section["incorrect"])
        assert result.sections[section["section"]].score == right / (right + wrong)


@pytest.mark.parametrize(("ours", "theirs"), OPTIONS)
def test_pairs_equal_gensims(grid, write, ours, theirs):
    rows = np.random.default_rng(2).integers(0, 13, (200, 5))
    path = write("".join(f"r{a}c{b}\tR{c}C{d}\t{rating}\n" for a, b, c, d, rating in rows))
    result = wv.evaluate(grid, path, **ours)
    pearson, spearman, unknown = as_gensim(grid).evaluate_word_pairs(str(path), **theirs)
    figures = result.score, result.pearson, 100 * (1 - result.coverage)
    assert figures == pytest.approx((spearman[0], pearson[0], unknown), abs=1e-4)


@pytest.mark.parametrize("method", ["add", "mul"])
def test_answers_are_those_of_the_search(grid, write, monkeypatch, method):
    monkeypatch.setattr("wordvec_rs._evaluate.analogy_solver._QUESTIONS_PER_BATCH", 50)
    monkeypatch.setattr(
        "wordvec_rs._evaluate.analogy_solver._FEWEST_WORDS", 100_000
    )  # several blocks
    result = wv.evaluate(grid, write(grid_questions()), method=method, ignore_case=False)
    answered = [answer for answer in result.answers if answer.prediction]
    assert len(answered) == result.covered
    for answer in answered:
        assert answer.prediction == grid.analogy(*answer.question[:3], method=method)[0].word


@pytest.mark.parametrize(
    ("name", "kind", "rows"),
    [
        ("questions-words.txt", "analogy", 19544),
        ("wordsim353.tsv", "similarity", 353),
        ("simlex999.txt", "similarity", 999),
        ("EN-MEN-TR-3k.txt", "similarity", 3000),
        ("EN-RW-STANFORD.txt", "similarity", 2034),
        ("russian-hj.csv", "similarity", 398),
        ("simlex-russian.txt", "similarity", 999),
    ],
)
def test_published_sets_are_read_whole(shared_data, name, kind, rows):
    read = read_items(shared_data / "eval" / name)
    assert (read.kind, len(read.items), read.skipped_lines) == (kind, rows, [])


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("", "{a}\t{b}\t{x}\n"),
        ("\ufeff# by someone, 2002\r\n\r\n", "{a}  {b} {x} \r\n"),
        ("My pairs\nWord 1,Word 2,Human (mean)\n", '"{a}", "{b}",{x},,\r'),
        (",word1,word2,similarity\n", "{n},{a},{b},{x}\n"),
        ("word1\tword2\tPOS\tscore\tconc\n", "{a}\t{b}\tN\t{x}\t{n}\n"),
        ("Pairs that we rated in May\n", "{a} {b} {x}\n"),
        ("Our pairs\n", "{a}\t{b}\t{x}\n"),
        ("", "t\t{a}\t{b}\t{x}\n"),
        ("", "{x} {a} {b}\n"),
        ("score,one,two,id\n", "{x},{a},{b},{n}\n"),
        ("a;b;c\n;;\n", "{a};{b};{comma}\n"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_pair_layouts(write, head, row):
    rows = [
        row.format(a=a, b=b, x=x, n=n, comma=str(x).replace(".", ","))
        for n, (a, b, x) in enumerate(PAIRS)
    ]
    assert [
        (*item.words, item.rating) for item in read_items(write(head + "".join(rows))).items
    ] == PAIRS


@pytest.mark.parametrize(
    ("head", "row", "section"),
    [
        (": some part\n", "{} {} {} {}\n", "some part"),
        ("# no sections\n", "{}\t{}\t{}\t{}\r\n", ""),
        ("word1,word2,word3,target\n", "{},{},{},{}\n", ""),
        ("", "{} {} {} TAG {}\n", "TAG"),
    ],
)
def test_analogy_layouts(write, head, row, section):
    items = read_items(write(head + "".join(row.format(*each) for each in QUESTIONS))).items
    assert [(item.words, item.section) for item in items] == [(q, section) for q in QUESTIONS]


def test_columns_can_be_named(write):
    path = write("".join(f"{a} {b} 0 {x}\n" for a, b, x in PAIRS))
    assert [item.rating for item in read_items(path, (0, 1, 3)).items] == [x for *_, x in PAIRS]
    with pytest.raises(ValueError, match="columns must be"):
        read_items(path, (0, 1))
    with pytest.raises(ValueError, match="no usable row"):
        read_items(path, (0, 1, 9))


def test_only_a_row_that_lacks_a_value_is_skipped(write):
    text = "a b 1\nc d\ne f nan\ng h 2\ni j 3\n"
    with pytest.warns(UserWarning, match=r"skipped 2 line\(s\) .*: 2, 3"):
        assert len(read_items(write(text)).items) == 3
    for row in ("New York m 4", "k l high", "k,l,4"):
        with pytest.raises(ValueError, match=r"line 6: .* does not have the fields"):
            read_items(write(text + row))
    with pytest.warns(UserWarning, match=r"rating: 2$"):
        read_items(write("one two rating\na b NaN\nc d 1\ne f 2\ng h 5\n"))


def test_any_text_is_read_or_refused(write, recwarn):
    rng = np.random.default_rng(3)
    pieces = [
        "a",
        "b",
        "1",
        "2.5",
        "1e999",
        " ",
        " ",
        "\t",
        ",",
        ";",
        '"',
        "\n",
        "\n",
        ": ",
        "#",
        "\0",
    ]
    outcomes = set()
    for _ in range(1500):
        try:
            read = read_items(write("".join(rng.choice(pieces, rng.integers(40)))))
        except ValueError as error:
            assert re.search(r"columns=|pair\(s\) of words|sep=|line \d", str(error))
            outcomes.add("refused")
        else:
            assert all(len(i.words) == 4 or np.isfinite(i.rating) for i in read.items)
            outcomes.add(read.kind)
    assert outcomes == {"refused", "analogy", "similarity"}


def test_integer_keys_and_zero_vectors(write):
    model = wv.Embeddings([7, 8, 9, 10], [[1, 0], [1, 1], [-1, 1], [0, 0]])
    result = wv.evaluate(model, write("7 8 3\n7 9 1\n7 10 1\n7 11 5\n"))
    assert result.score == pytest.approx(stats.spearmanr([1, -1, 0], [3, 1, 1])[0])
    assert result.coverage == 0.75
    assert wv.evaluate(model, write("7 8 9 10\n")).answers[0].prediction == 10


def test_an_accent_may_be_a_character_of_its_own(write):
    model = wv.Embeddings(["caf\u00e9", "tea", "car"], [[1, 0], [1, 1], [0, 1]])
    assert wv.evaluate(model, write("cafe\u0301 tea 9\ncafe\u0301 car 1\n")).coverage == 1


def test_rows_may_be_given_as_tuples(grid, write):
    questions = [line.split() for line in grid_questions().splitlines() if line[0] != ":"]
    pairs = [(a, b, number % 7) for number, (a, b, *_) in enumerate(questions)]
    for rows in (questions, pairs):
        path = write("\n".join(" ".join(map(str, row)) for row in rows))
        given, read = wv.evaluate(grid, iter(rows)), wv.evaluate(grid, path)
        assert (given.score, list(given.answers)) == (read.score, list(read.answers))
    for rows in ([], ["abcd"], [("a", "b", "c")], [questions[0], pairs[0]]):
        with pytest.raises(ValueError, match=r"a row is|the rows must"):
            wv.evaluate(grid, rows)


def test_result_prints(grid, write):
    result = wv.evaluate(grid, write(": <b>\nr0c0 r0c1 r1c0 r1c1\n: unknown\nw x y z\n"))
    assert repr(result).splitlines()[2].split() == ["unknown", "-", "0.0%", "0", "of", "1"]
    assert "&lt;b&gt;" in result._repr_html_()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["coverage"] == 0.5


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no usable row .it has no rows"),
        ("# only\nWord 1\tWord 2\tScore\n", {}, "no usable row .line 2"),
        ("cat dog 1\nbus car 2\n", {}, "cover 0 of 2 rows"),
        ("r0c0 r0c1 1\nr0c0 r0c2 1\n", {}, "all the same"),
        ("a b 1", {"among": 0}, "among must be at least 1"),
        ("a b 1", {"missing": "drop"}, "missing must be"),
    ],
)
def test_bad_input(grid, write, text, options, message):
    with pytest.raises(ValueError, match=message):
        wv.evaluate(grid, write(text), **options)


def test_hit_rate_equals_a_plain_loop(write):
    rng = np.random.default_rng(4)
    model = wv.Embeddings(range(100, 700), rng.normal(size=(600, 4)))
    sessions = [rng.integers(100, 720, rng.integers(1, 9)).tolist() for _ in range(500)]

    def outcomes(steps):
        known = [(a, b) for a, b in steps if a in model and b in model]
        hits = sum(b in model.most_similar(a, k=50).words for a, b in known)
        return hits / len(steps), hits / len(known)

    every, known = outcomes([step for session in sessions for step in pairwise(session)])
    assert 0 < wv.hit_rate(model, sessions, 50) == every < known
    assert wv.hit_rate(model, iter(sessions), 50, missing="skip") == known
    last, _ = outcomes([session[-2:] for session in sessions if len(session) > 1])
    assert wv.hit_rate(model, sessions, 50, last_only=True) == last
    padded = np.array([session + [-1] * (8 - len(session)) for session in sessions])
    assert wv.hit_rate(model, padded, 50, padding=-1) == every


def test_hit_rate_reads_text_and_refuses_what_it_cannot_score(write):
    model = wv.Embeddings(["a", "b", "c"], [[1, 0], [1, 0.1], [0, 1]])
    assert wv.hit_rate(model, write("a b c\nc b a\n"), k=1) == 0.75
    assert wv.hit_rate(model, ["A b"], k=1, lowercase=True) == 1
    with pytest.raises(ValueError, match="two items or more"):
        wv.hit_rate(model, [["a"], ["b"]])
    with pytest.raises(ValueError, match="both of its items"):
        wv.hit_rate(model, [["a", "z"]])
    with pytest.raises(ValueError, match="no item of held_out is in the model"):
        wv.hit_rate(model, [[1, 2]])
    with pytest.raises(ValueError, match="k must be at least 1"):
        wv.hit_rate(model, [["a", "b"]], 0)


@pytest.mark.parametrize(
    "use",
    [
        lambda path: wv.evaluate(path, "set.txt"),
        lambda path: wv.hit_rate(path, [["a", "b"]]),
        lambda path: wv.association(path, "a", "b", "c"),
        lambda path: wv.align(wv.Embeddings(["a"], [[1]]), path),
        plot.words,
    ],
)
def test_a_path_in_place_of_a_model_shows_the_way(use):
    with pytest.raises(TypeError, match=r"must be an Embeddings, not str; .*wv\.load"):
        use("model.safetensors")


def test_an_unusable_file_shows_a_row_rather_than_its_header(write):
    with pytest.raises(ValueError, match=r"line 3 has the fields \['', 'car', '1.25'\]"):
        read_items(write("word1,word2,score\n,dog,7.5\n,car,1.25\n"))
