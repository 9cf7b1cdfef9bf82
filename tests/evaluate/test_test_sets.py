"""Test sets and word lists in the shapes in which they are published."""

import json

import numpy as np
import pandas as pd
import pytest
import wordvec_rs as wv
from wordvec_rs._evaluate.datasets import read_items
from wordvec_rs.bias import read_word_lists
from wordvec_rs.bias._word_lists import read_words
from wordvec_rs.cli import main

pytestmark = pytest.mark.filterwarnings("error")

NOUNS = ["cup", "mug", "bowl", "jug"]
QUESTIONS = [("cup", "cups", "mug", "mugs"), ("bowl", "bowls", "cup", "cups")]
QUESTIONS += [("mug", "mugs", "jug", "jugs")]


@pytest.fixture
def write(tmp_path):
    def write(text, name="set.txt"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return write


@pytest.fixture(scope="module")
def model():
    """A plural is its noun plus one direction, so every analogy of plurals holds."""
    axes = np.eye(5)
    nouns = axes[:4] + 0.1 * np.tri(4, 5)
    return wv.Embeddings([*NOUNS, *(f"{noun}s" for noun in NOUNS)], [*nouns, *(nouns + axes[4])])


def rated(path, columns=None):
    return [(*item.words, item.rating) for item in read_items(path, columns).items]


def with_raters(count, least, seed=0):
    """Pairs, each with from `least` to 10 raters, and their rounded mean."""
    rng = np.random.default_rng(seed)
    for n in range(count):
        votes = rng.integers(0, 11, rng.integers(least, 11)).tolist()
        yield f"a{n // 2}", f"b{n}", round(float(np.mean(votes)), 2), votes


@pytest.mark.parametrize("count", [4, 200])
@pytest.mark.parametrize("least", [3, 10])
@pytest.mark.parametrize("separator", "\t, ")
@pytest.mark.parametrize("order", ["{a} {b} {mean} {votes}", "{a} {b} {votes} {mean}"])
def test_the_mean_is_found_beside_any_number_of_raters(write, count, least, separator, order):
    rows = list(with_raters(count, least))
    lines = (order.format(a=a, b=b, mean=m, votes=" ".join(map(str, v))) for a, b, m, v in rows)
    assert rated(write("\n".join(lines).replace(" ", separator))) == [row[:3] for row in rows]


def test_a_mean_that_leaves_out_outliers_as_in_rare_words(write):
    rows = [(a, b, round(np.mean(sorted(v)[2:]), 2), v) for a, b, _, v in with_raters(200, 7)]
    lines = ("\t".join(map(str, [*row[:3], *row[3]])) for row in rows)
    assert rated(write("\n".join(lines))) == [row[:3] for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "word1,word2,rater1,rater2,mean\ncup,mug,2,10,6\ncup,bowl,5,5,5\ncup,sky,6,0,3\n",
        "Wort,Partner,A,B,Mittel\ncup,mug,2,10,6\ncup,bowl,5,5,5\ncup,sky,6,0,3\n",
        "w1,w2,sd,Average score\ncup,mug,1.5,6\ncup,bowl,0.2,5\ncup,sky,2.5,3\n",
        "w1,w2,1,2,3,mean\ncup,mug,2,10,,6\ncup,bowl,5,5,5,5\ncup,sky,6,,0,3\n",
        "word2,similarity,word1\nmug,6,cup\nbowl,5,cup\nsky,3,cup\n",
        ";;;;\n; by one; two; three\n;and, four, five\n; a; b; c\ncup,mug,6\ncup,bowl,5\ncup,sky,3",
        ";word1;word2;score\n0;cup;mug;6\n; a note\n1;cup;bowl;5\n2;cup;sky;3\n",
    ],
)
def test_pairs_by_their_header(write, text):
    assert rated(write(text)) == [("cup", "mug", 6), ("cup", "bowl", 5), ("cup", "sky", 3)]


@pytest.mark.parametrize(
    "text",
    [
        "word1,word2,rater1,rater2\ncup,mug,2,10\ncup,bowl,5,5\ncup,sky,6,0\n",
        "word1,word2,ann,bo\ncup,mug,2,10\ncup,bowl,5,5\ncup,sky,6,0\n",
        "cup mug 9 8 4\ncup bowl 5 7\ncup sky 1 0 3 3\n",
        "word1,word2,similarity,relatedness\ncup,mug,9.1,9.5\ncup,tea,1.5,8.2\ncup,sky,2.5,0.5\n",
        "answer,example_from,example_to,query\nmugs,cup,cups,mug\njugs,mug,mugs,jug\n",
        "query,answer,example1,example2\nmug,mugs,cup,cups\njug,jugs,mug,mugs\n",
    ],
)
def test_an_ambiguous_file_asks_for_columns(write, text):
    with pytest.raises(ValueError, match=r"cannot tell .* Pass columns="):
        read_items(write(text))


def test_a_likely_reading_is_not_taken(write):
    path = write("cup mug 9.1 0.5\ncup bowl 5.5 1.5\ncup sky 1.5 0.7\n")
    with pytest.raises(ValueError, match=r"which column holds the rating.*Pass columns="):
        rated(path)
    assert [row[2] for row in rated(path, [0, 1, 2])] == [9.1, 5.5, 1.5]


def test_a_set_in_any_format_of_records(tmp_path):
    pairs = [("cup", "mug", 6.5), ("cup", "null", 5), ("cup", "sky", 3)]
    frame = pd.DataFrame(pairs, columns=["word1", "word2", "score"])
    frame.to_parquet(tmp_path / "set.parquet")
    frame.to_json(tmp_path / "set.jsonl", orient="records", lines=True)
    frame.to_csv(tmp_path / "set.csv.gz")
    assert [rated(path) for path in tmp_path.iterdir()] == [pairs] * 3


def test_columns_by_name_or_from_the_end(model, write, capsys):
    path = write("Title\nleft,right,ann,bo\ncup,mug,2,9\ncup,cups,5,5\nmug,jug,6,0\n")
    assert [row[2] for row in rated(path, ["left", "right", "Bo"])] == [9, 5, 0]
    assert rated(path, [0, 1, -1]) == rated(path, ["left", 1, "bo"])
    with pytest.raises(ValueError, match=r"names 'cy'.*'ann', 'bo'"):
        read_items(path, ["left", "right", "cy"])
    model.save(saved := path.with_name("model"))
    assert main(["evaluate", str(saved), str(path), "--json", "--columns", "left", "1", "-1"]) == 0
    score = json.loads(capsys.readouterr().out)["score"]
    assert score == wv.evaluate(model, path, columns=[0, 1, 3]).score


def test_no_row_below_the_header_is_lost_in_silence(write):
    with pytest.warns(UserWarning, match=r"skipped 1 line\(s\) that lack .*: 2"):
        assert len(rated(write("w1,w2,score\nsun,4\ncup,mug,2\ncup,jug,5\n"))) == 2
    assert len(read_items(write("group,a,b,c,d\n#N/A,w,x,y,z\n1,e,f,g,h\n1,i,j,k,l")).items) == 3


def test_scws(write):
    rows = list(with_raters(60, 10))
    lines = [
        "\t".join(
            map(
                str,
                [n + 1, a, "nv"[n % 2], b, "n", f'" so , <b> {a} </b> ; {n}', f'<b> {b} </b> "'],
            )
        )
        + "".join(f"\t{float(x)}" for x in [mean, *votes])
        for n, (a, b, mean, votes) in enumerate(rows)
    ]
    assert rated(write("\n".join(lines))) == [row[:3] for row in rows]


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("group,a,b,c,d\n", "{g},{a},{b},{c},{d}\n"),
        ("", "{g},{a},{b},{c},{d}\n"),
        ("", "{a}\t{b}\t{c}\t{d}\t{g}\n"),
        ("d,c,category,a,b\n", "{d},{c},{g},{a},{b}\n"),
        (",target,type,word1,word2,word3\n", "{n},{d},{g},{a},{b},{c}\n"),
        ("relation a b a* b*\n", "{g} {a} {c} {b} {d}\n"),
    ],
)
def test_analogy_tables(model, write, head, row):
    lines = [
        row.format(a=a, b=b, c=c, d=d, n=n, g="112"[n]) for n, (a, b, c, d) in enumerate(QUESTIONS)
    ]
    result = wv.evaluate(model, write(head + "".join(lines)))
    assert [answer.question for answer in result.answers] == QUESTIONS
    assert {name: each.total for name, each in result.sections.items()} == {"1": 2, "2": 1}


@pytest.mark.parametrize("place", [0, 2])
def test_a_question_of_words_that_name_columns_is_kept(write, place):
    questions = [*QUESTIONS[:place], ("type", "types", "class", "classes"), *QUESTIONS[place:]]
    items = read_items(write("\n".join(map(" ".join, questions)))).items
    assert [item.words for item in items] == questions


def test_bats(model, write, tmp_path):
    plurals = "cup\tcups\r\nmug\tmuggen/mugs\r\nbowl\tbowls/jugs\r\nsky\tskies\r\n"
    one = write(plurals, "BATS/1_Inflection/I01 [noun - plural].txt")
    write("cup\tcups\nmug\tjug/bowl\n", "BATS/3_Other/E01 [odd - pairs].txt")
    write("{}", "BATS/metadata.json")
    write("Cite the paper.", "BATS/README.txt")
    result = wv.evaluate(model, tmp_path / "BATS")
    # An example needs its first answer, so only cup and bowl are examples; mug is still asked.
    assert result.sections["I01 [noun - plural]"][1:] == (1, 4, 12)
    assert [a.correct for a in result.answers if a.question[1] == "cups"][-1] is False
    assert (result.kind, result.covered, result.total) == ("analogy", 6, 14)
    assert wv.evaluate(model, one).covered == 4


def test_any_listed_answer_is_right(model, write):
    for answers, score in [("jug/mugs", 1), ("mugs/jug", 1), ("jug/bowl", 0)]:
        assert wv.evaluate(model, write(f"cup cups mug {answers}")).score == score


def test_what_is_not_a_relation_is_refused(write, tmp_path):
    with pytest.raises(ValueError, match="no usable row"):
        read_items(write("cup mug\ncup bowl\n"))
    with pytest.raises(ValueError, match="from 2 to 1,000 pairs"):
        read_items(write("".join(f"a{n} b{n}\n" for n in range(1001)), "many/x.txt").parent)
    with pytest.raises(ValueError, match="holds rated pairs"):
        read_items(write("cup mug 1\ncup jug 2\n", "rated/x.txt").parent)
    (tmp_path / "empty").mkdir()
    with pytest.raises(ValueError, match=r"has no \.txt"):
        read_items(tmp_path / "empty")


def test_mens_tags_are_dropped_unless_the_model_has_them(model, write):
    text = "cup-n cups-n 50.0\nmug-n jug-v 20.0\ncup-j bowl-n 3.0\n"
    plain = wv.evaluate(model, write("cup cups 50\nmug jug 20\ncup bowl 3\n"))
    assert wv.evaluate(model, write(text)).to_dict() == plain.to_dict()
    words = [word for word in text.split() if "-" in word]
    tagged = wv.Embeddings([*words, "cup", "cups"], model.vectors)
    assert wv.evaluate(tagged, write(text)).coverage == 1


@pytest.mark.parametrize("order", ["targ1 targ2 attr1 attr2", "attr2 targ2 attr1 targ1"])
def test_seats_json(model, write, order):
    lists = {"targ1": NOUNS[:2], "targ2": ["cups", "mugs"], "attr1": ["bowl"], "attr2": ["bowls"]}
    stored = {key: {"category": key.title(), "examples": lists[key]} for key in order.split()}
    path = write(json.dumps(stored, indent=2), "weat1.jsonl")
    assert [(each.name, list(each)) for each in read_word_lists(path)] == [
        (key.title(), words) for key, words in lists.items()
    ]
    assert wv.weat(model, path).effect_size == wv.weat(model, *lists.values()).effect_size


@pytest.mark.parametrize(
    "text",
    [
        ";;;;;;;;\n; Words for tableware\n;;;;;;;;\n\ncup\nmug\n",
        "\ufeff;Notes: one; two\r\n# more\r\ncup;mug\r\n",
        ';cup;\n;"mug";\n',
    ],
)
def test_comments_in_a_word_list(write, text):
    assert read_words(write(text)) == ("cup", "mug")


@pytest.mark.parametrize(
    ("name", "ratings"),
    [
        ("ragged-raters.txt", [9, 6.5, 1, 6]),
        ("per-rater.csv", [6, 5, 3]),
        ("analogies-grouped.csv", [None] * 3),
    ],
)
def test_shared_samples(shared_data, name, ratings):
    assert [item.rating for item in read_items(shared_data / "inputs" / name).items] == ratings
