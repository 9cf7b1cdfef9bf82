"""`annotate` in every format against `predict`, its conditions, and runs that are cut short."""

import bz2
import csv
import gzip
import io
import json
import math
import os
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv
from labeled_texts import labeled
from wordvec_rs._annotate import conditions, tasks
from wordvec_rs._annotate.scorers import NewColumn
from wordvec_rs._io.compression import open_decompressed
from wordvec_rs.cli import main

TEXTS = [*labeled(40, seed=1, most_labels=2)[0], 'a "quoted",\r\nline', "=1+1"]
RECORDS = [{"id": f"{at:03}", "text": text} for at, text in enumerate([None, *TEXTS])]
NEW = ["topic", "topic_probability", "food"]


@pytest.fixture(scope="module")
def classifier():
    return wv.train_classifier(*labeled(200), preset="fasttext", dim=8, learning_rate=1, workers=1)


@pytest.fixture
def models(classifier, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    return {"topic": classifier, "food": (classifier, "food")}


@pytest.fixture(scope="module")
def expected(classifier):
    food = classifier.probabilities(TEXTS)[:, classifier.labels.index("food")].tolist()
    new = [(*best, own) for (best,), own in zip(classifier.predict(TEXTS), food, strict=True)]
    rows = zip(RECORDS, [(None,) * 3, *new], strict=True)
    return [record | dict(zip(NEW, own, strict=True)) for record, own in rows]


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def read(path):
    with open_decompressed(path) as file:
        return [json.loads(line) for line in file]


def write_shards(count=3):
    for at, part in enumerate(np.array_split(RECORDS, count)):
        Path(f"in/{at}.jsonl").write_bytes(jsonl(part))


def read_shards():
    return [record for path in sorted(Path("out").glob("*.jsonl")) for record in read(path)]


def test_json_keeps_its_names_compression_and_bytes(models, expected):
    odd = b'\xef\xbb\xbf{ "n":1.50, "big": 12345678901234567890123,"x":NaN,"text":null } \r\n\n{}'
    Path("in/day=1").mkdir()
    files = {"a.jsonl": bytes, "day=1/b.json.gz": gzip.compress, "c.bz": bz2.compress}
    for name, compress in files.items():
        Path("in", name).write_bytes(compress(jsonl(RECORDS)))
    Path("in/odd.jsonl").write_bytes(odd)
    Path("in/array.json").write_text(json.dumps(RECORDS, indent=1))
    Path("in/empty.jsonl.gz").write_bytes(gzip.compress(b""))
    Path("in/_SUCCESS").touch()
    result = wv.annotate("in", "out", models, workers=3)
    assert (len(result), result.records, result.kept) == (6, 4 * len(RECORDS) + 2, result.records)
    for name in files:
        assert read(f"out/{name}") == expected
        assert Path("out", name).read_bytes()[:2] == Path("in", name).read_bytes()[:2]
    assert json.loads(Path("out/array.json").read_bytes()) == expected
    assert Path("out/empty.jsonl.gz").read_bytes() == gzip.compress(b"", mtime=0, compresslevel=6)
    nulls = b'"topic":null,"topic_probability":null,"food":null}\n'
    assert Path("out/odd.jsonl").read_bytes() == odd[3:-8] + b"," + nulls + b"{" + nulls


@pytest.mark.parametrize(("separator", "end"), [(",", "\r\n"), ("\t", "\n"), (";", "\r\n")])
def test_delimited_text_keeps_its_cells(models, expected, separator, end):
    def text_of(records):
        writer = csv.writer(file := io.StringIO(), delimiter=separator)
        for row in [records[0], *(record.values() for record in records)]:
            writer.writerow(row)
            file.seek(file.tell() - 2)
            file.write(end)
            file.truncate()
        return file.getvalue().encode()

    Path("in/a.csv").write_bytes(text_of(RECORDS))
    wv.annotate("in", "out", models)
    assert Path("out/a.csv").read_bytes() == text_of(expected)
    Path("in/a.csv").write_bytes(text_of(RECORDS[1:5]).partition(b"\n")[2])
    wv.annotate("in/a.csv", "bare", models, field=1)
    assert Path("bare/a.csv").read_bytes() == text_of(expected[1:5]).partition(b"\n")[2]


def test_parquet_and_arrow_keep_their_types(models, expected):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = pa.Table.from_pylist(RECORDS, metadata={"by": "us"})
    table = table.append_column("a.b", pa.array([[at] for at in range(43)], pa.list_(pa.int8())))
    pq.write_table(table, "in/a.parquet", compression="zstd", row_group_size=10)
    pq.write_table(table[:0], "in/none.parquet")
    for name, opener in {"file": pa.ipc.new_file, "stream": pa.ipc.new_stream}.items():
        with opener(f"in/{name}.arrow", table.schema) as writer:
            writer.write_table(table, 7)
    wv.annotate("in", "out", models)
    wv.annotate("in", "some", models, keep="topic = food")
    whole = pq.read_table("out/a.parquet")
    assert whole.select(table.column_names).equals(pq.read_table("in/a.parquet"), True)
    assert pq.read_metadata("out/a.parquet").row_group(0).column(0).compression == "ZSTD"
    assert pq.read_table("out/none.parquet").schema == whole.schema
    streams = pa.ipc.open_file("out/file.arrow"), pa.ipc.open_stream("out/stream.arrow")
    for each in whole, *(stream.read_all() for stream in streams):
        assert each.drop_columns("a.b").to_pylist() == expected
    assert pq.read_table("some/a.parquet").to_pylist() == [
        row for row in whole.to_pylist() if row["topic"] == "food"
    ]


@pytest.mark.parametrize(
    ("keep", "passes"),
    [
        ("topic = sport, __label__music", lambda row: row["topic"] in ("sport", "music")),
        (["topic != food", "food<0.1"], lambda row: row["topic"] != "food" and row["food"] < 0.1),
        ("topic_probability >= .9", lambda row: row["topic_probability"] >= 0.9),
    ],
)
def test_rows_past_a_threshold_are_kept(models, expected, keep, passes):
    write_shards()
    result = wv.annotate("in", "out", models, keep=keep)
    assert read_shards() == list(filter(passes, expected[1:]))
    assert 0 < result.kept == len(read_shards()) < len(TEXTS)


def test_a_share_is_of_all_shards(models, expected):
    def best(rows, share):
        ranked = sorted(rows, key=lambda row: -row["food"])[: math.ceil(len(rows) * share)]
        return sorted(ranked, key=lambda row: row["id"])

    write_shards()
    Path("in/2.jsonl").rename("later")
    wv.annotate("in", "out", models, keep="food top 25%")
    Path("later").rename("in/2.jsonl")
    wv.annotate("in", "out", models, keep="food top 25%")
    assert read_shards() == best(expected[1:], 0.25)
    wv.annotate("in", "out", models, keep=["food top 50%", "topic != food"], overwrite=True)
    assert read_shards() == best([row for row in expected[1:] if row["topic"] != "food"], 0.5)


@pytest.mark.parametrize("seed", range(8))
def test_a_share_is_what_a_stable_sort_takes(seed):
    random, side = np.random.default_rng(seed), ("top", "bottom")[seed % 2]
    choices = [np.nan, 0.0, -0.0, 1e-300, 1, np.nextafter(1, 2), *random.normal(size=5)]
    values, percent = random.choice(choices, (60, 1)), int(random.integers(1, 101))
    rule = conditions.Conditions.of(f"x {side} {percent}%", [NewColumn("x")])
    shards = np.split(values, [0, 7, 40])
    cuts = rule.cuts([lambda own=own: np.array_split(own, 3) for own in shards])
    kept = [rule.kept(own, 0, cut) for own, cut in zip(shards, cuts, strict=True)]
    order = np.argsort(values[:, 0] * (-1 if side == "top" else 1), kind="stable")
    count = -(-percent * int(np.isfinite(values).sum()) // 100)
    assert np.flatnonzero(np.concatenate(kept)).tolist() == sorted(order[:count])


def test_a_large_shard_streams_in_order(models, expected, monkeypatch):
    monkeypatch.setattr("wordvec_rs.corpus._records.objects.CHUNK_BYTES", 1 << 15)
    monkeypatch.setattr("wordvec_rs.corpus._files.CHUNK_BYTES", 1 << 15)
    Path("in/a.jsonl").write_bytes(jsonl(row | {"pad": "x" * 4000} for row in RECORDS) * 50)
    tracemalloc.start()
    wv.annotate("in", "out", models, workers=2, keep="food top 100%")
    peak, _ = tracemalloc.get_traced_memory()[1], tracemalloc.stop()
    assert [row["food"] for row in read_shards()] == [row["food"] for row in expected[1:]] * 50
    assert peak < Path("in/a.jsonl").stat().st_size / 2


KILLED = """
import os, signal, sys, wordvec_rs as wv
from pathlib import Path
rename, left = Path.replace, iter(range(int(sys.argv[1]), -1, -1))
Path.replace = lambda *paths: rename(*paths) if next(left) else os.kill(os.getpid(), signal.SIGKILL)
wv.annotate("in", "out", {"topic": "model", "food": ("model", "food")}, workers=1)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs kill -9")
def test_a_killed_run_resumes(models, classifier, expected):
    """It dies after the second shard's receipt, just before that shard takes its name."""
    write_shards()
    classifier.save("model")
    path = os.pathsep.join([str(Path(wv.__file__).parents[1]), *sys.path])
    killed = subprocess.run(
        [sys.executable, "-c", KILLED, "3"], env=os.environ | {"PYTHONPATH": path}
    )
    assert killed.returncode == -signal.SIGKILL
    [first], [_] = list(Path("out").glob("*.jsonl")), list(Path("out").glob(".*.tmp"))
    inode, result = first.stat().st_ino, wv.annotate("in", "out", models)
    assert [shard.shard for shard in result if shard.resumed] == [first.name]
    assert (first.stat().st_ino, result.records, read_shards()) == (inode, len(RECORDS), expected)
    assert not list(Path("out").rglob("*.tmp"))


def test_only_what_has_changed_is_written_again(models, classifier, expected, monkeypatch):
    write_shards(4)
    wv.annotate("in", "out", models)
    Path("out/0.jsonl").unlink()
    Path("out/1.jsonl").write_text("cut")
    Path("in/2.jsonl").write_bytes(Path("in/2.jsonl").read_bytes() + b"\n")
    assert [shard.resumed for shard in wv.annotate("in", "out", models)] == [False] * 3 + [True]
    assert read_shards() == expected
    for changes in {"keep": "food > 0.5"}, {"models": models | {"topic": classifier.slim()}}:
        with pytest.raises(FileExistsError, match=r"other models or options.*overwrite"):
            wv.annotate("in", "out", **{"models": models} | changes)
    wv.annotate("in", "top", models, keep="food top 5%")
    monkeypatch.delattr(tasks, "scored")
    assert wv.annotate("in", "top", models, keep="food top 50%", overwrite=True).kept == 21


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"text": "cut', "malformed"),
        (b'{"text": 7}', "7 is not a text"),
        (b'{"text": "caf\xe9"}', "0xe9 is not valid"),
        (b'{"text": "a", "food": null}', "has a field 'food' already"),
    ],
)
def test_a_bad_record_is_named_and_leaves_no_shard(models, line, message):
    Path("in/a.jsonl.gz").write_bytes(gzip.compress(jsonl(RECORDS[:2]) + b"\n" + line + b"\n"))
    with pytest.raises(ValueError, match=rf"a\.jsonl\.gz, line 4.*{message}"):
        wv.annotate("in", "out", models)
    assert [path.name for path in Path("out").rglob("*")] == [".annotate"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"field": "body"}, "no field 'body'; its fields are 'id', 'text'"),
        ({"output": "in/out"}, "lies in the source"),
        ({"source": "in/0.jsonl", "output": "in", "overwrite": True}, "would replace its source"),
        ({"output": "out.jsonl"}, "is a folder"),
        ({"output": "taken"}, "is there already"),
        ({"source": ["some text"]}, "No such file"),
        ({"keep": "score > 1"}, "those are 'topic', 'topic_probability', 'food'"),
        ({"keep": "topic = fod"}, "'fod' is not a label"),
        ({"keep": "topic > 0.5"}, "holds labels"),
        ({"keep": "food > 65"}, "from 0 to 1"),
        ({"keep": "food > 0.1 and food < 0.9"}, "separately"),
        ({"keep": ["food top 1%", "food bottom 1%"]}, "one top or bottom share"),
        ({"keep": 0.5}, "conditions such as"),
        ({"models": {"a": 1}}, "must be a classifier"),
    ],
)
def test_mistakes_name_their_cause(models, changes, message):
    write_shards()
    Path("taken").mkdir()
    Path("taken/0.jsonl").write_text("precious")
    with pytest.raises((ValueError, TypeError, OSError), match=message):
        wv.annotate(**{"source": "in", "output": "out", "models": models} | changes)
    assert (Path("taken/0.jsonl").read_text(), read("in/0.jsonl")[0]) == ("precious", RECORDS[0])


def test_the_command(models, classifier, expected, capsys):
    write_shards()
    classifier.save("m")
    line = "annotate in -o out --model topic=m --model food:food=m --keep food>0.5 --json"
    assert main([*line.split(), "--progress"]) == 0
    printed = capsys.readouterr()
    assert read_shards() == [row for row in expected[1:] if row["food"] > 0.5]
    assert json.loads(printed.out)["kept"] == len(read_shards()) and "100%" in printed.err
    assert main(line.replace("0.5", "0.6").split()) == 5
    assert "pass --overwrite" in capsys.readouterr().err
