import csv
import json

import numpy as np
import pytest
import wordvec_rs as wv
from generated_documents import WORDS, generate
from wordvec_rs.cli import main

POLES = "-A t0w0 t0w1 -B t1w0 t1w1"
A, B = ["t0w0", "t0w1"], ["t1w0", "t1w1"]
TEXTS = [" ".join(WORDS[n] for n in row) for row in generate(np.ones(120, int), 0, 3)[0]]
YEARS = [9] * 60 + [10] * 60


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("statistics")
    for name, lines in {
        "all.txt": TEXTS,
        "9.txt": TEXTS[:60],
        "10.txt": TEXTS[60:],
        "years.txt": ["\ufeff9", *map(str, YEARS[1:]), "", ""],
        "all.jsonl": [
            json.dumps({"text": t, "year": y}) for t, y in zip(TEXTS, YEARS, strict=True)
        ],
        "lists.txt": ["X: t0w0", "Y: t1w0", "A: t0w1 t0w2", "B: t1w1 t1w2"],
    }.items():
        (folder / name).write_text("\n".join(lines), "utf-8", newline="\r\n")
    wv.train(TEXTS, dim=8, workers=1).save(folder / "model")
    return folder


@pytest.fixture
def run(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)

    def run(line, code=0):
        assert main([*line.split(), "-q"]) == code
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in line else printed.out or printed.err

    return run


@pytest.fixture(scope="module")
def model(folder):
    return wv.load(folder / "model")


@pytest.mark.parametrize(
    "corpus", ["all.txt --groups years.txt", "all.jsonl --field text --by year", "9.txt 10.txt"]
)
def test_compare_takes_groups_in_three_ways(run, model, corpus):
    expected = wv.compare(TEXTS, YEARS, A, model=model).to_pandas()
    rows = list(
        csv.DictReader(run(f"compare {corpus} --model model -w t0w0 t0w1 --csv").splitlines())
    )
    assert list(rows[0]) == list(expected)
    for name in ("distance", "p_value", "count_9", "count_10"):
        assert [float(row[name]) for row in rows] == pytest.approx(list(expected[name]), abs=1e-6)


def test_groups_that_would_be_split_differently_are_refused(run, folder):
    (folder / "raw.txt").write_text("The river, she said, was high. Then it fell.\n" * 60)
    assert "not split into words alike" in run("compare 9.txt raw.txt", 3)


def test_compare_needs_groups(run):
    assert "for each group" in run("compare all.txt", 2)
    assert "120 labels, and the corpus has 60" in run("compare 9.txt --groups years.txt", 3)
    assert "format must be" in run("compare 9.txt 10.txt --plot figure.doc", 3)


def test_axis_sc_weat_and_in_context(run, model, folder):
    scores = run(f"axis model {POLES} -w t0w2 t1w2 --json --plot axis.svg")["scores"]
    assert [row["score"] for row in scores] == list(
        model.axis(A, B).project(["t0w2", "t1w2"]).scores
    )
    assert (folder / "axis.svg").stat().st_size
    assert len(run(f"axis model {POLES} --documents 9.txt --json")["scores"]) == 60
    assert run("axis model -A t0w0 -B t1w0 -w t0w2 --json")["scores"][0]["low"] is None
    [row] = run(f"sc-weat model {POLES} -w t0w2 --json")
    assert row["effect_size"] == wv.single_category_weat(model, "t0w2", A, B).effect_size[0]
    [usage] = run("in-context model all.txt -w t0w0 --documents 9.txt --lines 2 --json")
    expected = model.in_context(TEXTS).usage("t0w0", range(60))
    assert usage["vector"] == pytest.approx(expected.vector.tolist()) and len(usage["lines"]) == 2


def test_bootstrap(run):
    measures = f"--similarity t0w0 t0w1 --weat lists.txt {POLES} -w t2w0 --neighbors t0w0"
    data = run(f"bootstrap all.txt {measures} --runs 3 --dim 8 --epochs 1 --json")
    expected = wv.bootstrap(TEXTS, lambda m: m.similarity(*A), 3, dim=8, epochs=1)
    assert [row["name"] for row in data["statistics"]] == ["cos(t0w0, t0w1)", "WEAT 1", "t2w0"]
    assert data["statistics"][0]["high"] == pytest.approx(expected.interval[1])
    assert len(data["neighbors"]["t0w0"]) >= 10
    assert "give --similarity" in run("bootstrap all.txt", 2)


def test_similar_says_that_it_sums(run):
    assert run("similar model t0w0 t1w0").startswith("nearest to the sum t0w0 + t1w0\n")
