"""Time reading records and columns, against the same tokens as plain text and as a 2-D array.

python -m benches.corpus.records times wiki.txt [--workers 2]
python -m benches.corpus.records events [--events 10000000]
python -m benches.corpus.records memory wiki.txt   (Linux; the peak for Parquet files that grow)

Only public names are used, so that an earlier release can be timed by the same script.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import wordvec_rs as wv

from benches.stopwatch import in_turns

SMOKE = [
    "times corpus.txt --integers 4000",
    "events --events 2000",
    "memory corpus.txt --copies 1 2",
]
PEAK_MEMORY = """
import sys, threading, time, pyarrow.parquet, wordvec_rs as wv

def anonymous():
    return next(int(line.split()[1]) for line in open("/proc/self/status") if "RssAnon" in line)

def sample():
    while True:
        samples.append(anonymous())
        time.sleep(0.01)

samples = [anonymous()]
threading.Thread(target=sample, daemon=True).start()
corpus = wv.Corpus(sys.argv[1], field="text", tokenize="whitespace", progress=False)
print(f"{corpus.tokens:,} tokens: {(max(samples) - samples[0]) * 1024 / 1e6:.0f} MB more at most")
"""


def compare(sources, workers):
    """Each source is given with its field. The first is the baseline."""
    options = {"tokenize": "whitespace", "workers": workers, "progress": False}
    jobs = [partial(wv.Corpus, each, field=field, **options) for each, field in sources.values()]
    assert len({job().fingerprint for job in jobs}) == 1
    seconds = in_turns(jobs, 3)
    for name, each in zip(sources, seconds, strict=True):
        print(f"{name:28} {each:6.3f} s  {each / seconds[0]:5.2f}x")


def lines_of(path):
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")


def times(args, folder):
    lines = lines_of(args.corpus)
    with (
        (folder / "jsonl").open("w") as jsonl,
        (folder / "csv").open("w", encoding="utf-8") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", "text"])
        for number, line in enumerate(lines):
            print(json.dumps({"id": number, "text": line, "lang": "en"}), file=jsonl)
            writer.writerow([number, line])
    with (folder / "lists").open("w") as jsonl:
        jsonl.writelines(json.dumps({"tokens": line.split()}) + "\n" for line in lines)
    pq.write_table(pa.table({"text": lines}), folder / "parquet")
    texts = {
        "plain text": (args.corpus, None),
        "JSON Lines": (folder / "jsonl", "text"),
        "JSON Lines of token lists": (folder / "lists", "tokens"),
        "CSV": (folder / "csv", "text"),
        "Parquet": (folder / "parquet", "text"),
        "Arrow strings": (pa.array(lines), None),
        "Polars strings": (pl.Series(lines), None),
        "list of str": (lines, None),
    }
    compare(texts, args.workers)

    matrix = np.random.default_rng(0).zipf(1.2, (args.integers // 20, 20)) % 100_000
    lists = pa.ListArray.from_arrays(np.arange(0, matrix.size + 1, 20), matrix.ravel())
    integers = {
        "2-D array": (matrix, None),
        "Arrow lists of integers": (lists, None),
        "Polars lists of integers": (pl.from_arrow(lists), None),
    }
    compare(integers, args.workers)


def events(args, folder):
    """Sessions from an unsorted log, with 20 events for each user and items of Zipf's law."""
    rng, count = np.random.default_rng(0), args.events
    log = pl.DataFrame(
        {
            "user": rng.integers(0, count // 20, count),
            "item": rng.zipf(1.2, count) % 100_000,
            "time": rng.integers(1_700_000_000, 1_730_000_000, count),
        }
    ).with_columns(item="sku-" + pl.col("item").cast(pl.String))
    log.write_csv(folder / "events.csv")
    log.write_ndjson(folder / "events.jsonl")
    log.write_parquet(folder / "events.parquet")
    sources = {
        "csv": folder / "events.csv",
        "jsonl": folder / "events.jsonl",
        "parquet": folder / "events.parquet",
        "polars": log,
        "pandas": log.to_pandas(),
    }
    for name in args.sources or sources:
        job = partial(wv.sessions, sources[name], by="user", item="item", time="time")
        (seconds,) = in_turns([job], args.turns)
        print(f"{count:,} events from {name:8} {seconds:7.3f} s")


def memory(args, folder):
    lines = lines_of(args.corpus)
    for copies in args.copies:
        table = pa.concat_tables([pa.table({"text": lines})] * copies)
        pq.write_table(table, folder / "parquet", row_group_size=len(table))
        subprocess.run([sys.executable, "-c", PEAK_MEMORY, folder / "parquet"], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["times", "events", "memory"])
    parser.add_argument("corpus", type=Path, nargs="?")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--integers", type=int, default=4_000_000)
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 4, 16])
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--sources", nargs="+", help="some of csv, jsonl, parquet, polars, pandas")
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    if args.corpus is None and args.what != "events":
        parser.error(f"{args.what} needs a corpus")
    with tempfile.TemporaryDirectory() as folder:
        {"times": times, "events": events, "memory": memory}[args.what](args, Path(folder))


if __name__ == "__main__":
    main()
