import csv
import gzip
import json
import sys
from types import SimpleNamespace

import pytest
from topics import name_of, topic_lines
from wordvec_rs.cli import _bench, main

SMALL = "--dim 8 --epochs 1 --tokens 5000 --gensim off"
PAIRS = [(word, word + step) for word in range(0, 40, 2) for step in (1, 10)]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = "\ufeff" + "\r\n".join(topic_lines(1000)).upper()
    (tmp_path / "corpus.gz").write_bytes(gzip.compress(text.encode()))
    pairs = [f"{name_of(a)},{name_of(b)},{int(a // 10 == b // 10)}" for a, b in PAIRS]
    (tmp_path / "pairs.csv").write_text("\n".join(pairs))

    def run(line, code=0):
        assert main(["bench", *line.split()]) == code
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in line else printed

    return run


@pytest.mark.parametrize(
    ("cpus", "counts"), [(1, [1]), (2, [1, 2]), (6, [1, 2, 4, 6]), (16, [1, 2, 4, 8, 16])]
)
def test_thread_counts(cpus, counts):
    assert _bench.thread_counts(cpus) == counts


def test_both_trainers_learn_the_corpus_and_are_scored(run):
    pytest.importorskip("gensim")
    found = run(
        "corpus.gz --lowercase --test-set pairs.csv --dim 8 --epochs 8 --workers 2 1 --json"
    )
    assert found["corpus"] == {"name": "corpus.gz", "tokens": 16_000}
    one, two, peer = found["runs"]
    assert [(row["trainer"], row["threads"]) for row in found["runs"]] == [
        ("wordvec_rs", 1),
        ("wordvec_rs", 2),
        ("gensim", 2),
    ]
    # Ratings of two values allow a rho of 0.87 at most.
    assert min(row["scores"]["pairs.csv"] for row in found["runs"]) > 0.8
    assert one["against_gensim"] is None
    assert two["against_gensim"] == pytest.approx(peer["seconds"] / two["seconds"])
    assert two["speed_up"] == pytest.approx(one["seconds"] / two["seconds"])
    assert two["tokens_per_second"] == pytest.approx(8 * 16_000 / two["seconds"])
    race = found["to_gensims_quality"]
    assert race["reached"] == (race["scores"]["pairs.csv"] >= peer["scores"]["pairs.csv"])
    assert race["against_gensim"] == pytest.approx(peer["seconds"] / race["seconds"])


def test_generated_text_has_a_row_for_every_word(run, monkeypatch):
    sizes, train = [], _bench.train
    monkeypatch.setattr(_bench, "train", lambda *a, **k: sizes.append(m := train(*a, **k)) or m)
    run(f"{SMALL} --words 3000 --workers 1")
    assert list(map(len, sizes)) == [3000]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--method cbow", {"class": "Word2Vec", "sg": 0, "hs": 0, "negative": 5}),
        ("--loss hierarchical", {"class": "Word2Vec", "sg": 1, "hs": 1, "negative": 0}),
        ("--method fasttext", {"class": "FastText", "sg": 1, "hs": 0, "negative": 5}),
    ],
)
def test_gensim_is_given_the_same_work(run, monkeypatch, flags, expected):
    models, calls = pytest.importorskip("gensim.models"), []
    for name in ("Word2Vec", "FastText"):

        def record(name=name, **given):
            calls.append({"class": name, **given})
            return SimpleNamespace(wv=SimpleNamespace(index_to_key=["a"], vectors=[[1.0]]))

        monkeypatch.setattr(models, name, record)
    run(f"{SMALL} --gensim each --workers 1 2 --repeats 2 {flags}")
    assert [call["workers"] for call in calls] == [1, 1, 2, 2]
    common = {"vector_size": 8, "epochs": 1, "window": 5, "sample": 1e-3, "alpha": 0.025}
    assert calls[0].items() >= (expected | common).items()


def test_without_a_corpus_or_gensim(run, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "gensim", None)
    monkeypatch.setattr(_bench._core, "usable_cpus", lambda: 3)
    (tmp_path / "temporary").mkdir()
    text = run("--dim 8 --tokens 5000 --temp-dir temporary").out
    rows = [line.split("|") for line in text.splitlines() if line.startswith("| wordvec_rs")]
    assert [int(row[2]) for row in rows] == [1, 2, 3]
    assert "generated, 5,000 tokens" in text
    assert "gensim is not installed" in text
    assert list((tmp_path / "temporary").iterdir()) == []


def test_csv_keeps_test_sets_of_one_name_apart(run):
    printed = run(f"corpus.gz {SMALL} --workers 1 --test-set pairs.csv ./pairs.csv --csv -q")
    header, row = csv.reader(printed.out.splitlines())
    assert header[-2:] == ["1: pairs.csv", "2: pairs.csv"]
    assert row[-1] == row[-2] != ""
    assert printed.err == ""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such file name")
def test_a_name_does_not_break_the_table(run, tmp_path):
    (tmp_path / "pairs.csv").rename(tmp_path / "<a|b>.csv")
    assert r" \<a\|b\>.csv |" in run(f"corpus.gz {SMALL} --workers 1 --test-set <a|b>.csv").out


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("--test-set pairs.csv", 2, "needs a corpus"),
        ("corpus.gz --words 9", 2, "generated text"),
        ("--workers 1 99999", 2, "workers"),
        ("--dim 99999999", 2, "dim"),
        ("missing.txt", 5, "missing.txt"),
        ("corpus.gz --test-set missing.csv", 5, "missing.csv"),
    ],
)
def test_mistakes_are_refused_before_any_run(run, line, code, message):
    error = run(line, code).err
    assert message in error
    assert "timing" not in error
