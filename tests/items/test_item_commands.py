"""The commands give what the functions do."""

import gzip
import json
import lzma
from pathlib import Path

import pytest
import wordvec_rs as wv
from topics import PLAIN, topic_ids
from wordvec_rs.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        assert main([*line.split(), "--json"]) == code
        printed = capsys.readouterr()
        return printed.err if code else json.loads(printed.out)

    return run


def test_sessions(run):
    Path("log.csv").write_text("user,item,time\n1,red hat,9\n1,b,1\n2,c,1\n1,c,2\n,c,3\n")
    line = "sessions log.csv --by user --item item --time time --gap 5 -o"
    assert run(f"{line} out.safetensors")["nulls"] == 1
    assert list(wv.Corpus.load("out.safetensors")) == [["b", "c"], ["red hat"], ["c"]]
    assert "'red hat' holds whitespace" in run(f"{line} out.txt", 3)
    assert not Path("out.txt").exists()


def test_columns_may_be_positions(run):
    Path("u.data").write_text("1\t50\t300\n1\t1\t100\n2\t50\t200\n")
    run("sessions u.data --by 0 --item 1 --time 2 -o out.txt")
    assert Path("out.txt").read_text() == "1 50\n50\n"
    assert run("walks u.data --columns 0 1 --bipartite -o out.txt")["nodes"] == 4


@pytest.mark.parametrize("command", ["sessions log.csv --by from --item to", "walks log.csv"])
def test_an_output_is_what_its_name_says(run, command):
    for name in ("x.parquet", "x.CSV", "x.jsonl.gz", "x.zip"):
        assert "would hold the" in run(f"{command} -o {name}", 2)  # before the input is missed
    Path("log.csv").write_text("from,to\na,b\na,c\n")
    Path("link").symlink_to("log.csv")
    assert "would overwrite the input" in run(f"{command} -o link", 2)
    run(f"{command} -o x.txt")
    for suffix, module in {"gz": gzip, "xz": lzma}.items():
        run(f"{command} -o x.txt.{suffix}")
        assert module.decompress(Path(f"x.txt.{suffix}").read_bytes()) == Path("x.txt").read_bytes()


def test_walks_feed_training(run):
    Path("edges").write_text("1 2 1\n2 3 5\n3 1 1\n3 4 2\n4 1 1\n")
    line = "walks edges --length 9 --per-node 6 --p 0.5 --q 2 --directed --seed 3 --keys int -o"
    options = {"length": 9, "per_node": 6, "p": 0.5, "q": 2, "directed": True, "seed": 3}
    assert run(f"{line} walks.txt")["steps"] == 4 * 6 * 9
    assert list(wv.Corpus("walks.txt")) == list(wv.walks("edges", **options))
    run(f"{line} walks.safetensors")
    run("train walks.safetensors -o model --dim 4 --epochs 1")
    assert sorted(wv.load("model").words) == [1, 2, 3, 4]


def test_evaluate_sessions_reads_integer_keys_from_text(run):
    sessions = topic_ids(60, length=5).tolist()
    model = wv.train([session[:-1] for session in sessions], workers=1, **PLAIN)
    model.save("model")
    Path("held").write_text("".join(" ".join(map(str, each)) + "\n" for each in sessions))
    expected = wv.evaluate_sessions(model, sessions, k=3, exclude="seen")
    found = run("evaluate-sessions model held -k 3 --exclude seen")
    assert (found["model"], found["steps"]) == (expected.model._asdict(), 60)
