"""A small file that expands to a line of 10 GB, or nests without end, is refused under a cap."""

import gzip
import subprocess
import sys

import pytest
import wordvec_rs as wv


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")
def test_a_line_or_a_nesting_without_end_is_refused(tmp_path):
    gigabytes = gzip.compress(b"word " * 2_000_000) * 1000
    starts = {
        "plain": b"",
        "labels": b"__label__a ",
        "table": b"text,label\n",
        "quoted": b'text,label\n"\n',
        "lines": b'{"text": "',
        "array": b'[{"text": "',
        "articles": b'<doc id="1">\n',
    }
    for name, first in starts.items():
        (tmp_path / name).write_bytes(gzip.compress(first) + gigabytes)
    many_lines = gzip.compress(b"word " * 2_000_000 + b"\n") * 1000
    (tmp_path / "open-quote").write_bytes(gzip.compress(starts["quoted"]) + many_lines)
    (tmp_path / "open-article").write_bytes(gzip.compress(starts["articles"]) + many_lines)
    deep = '{"text": ' + "[" * 200_000 + "]" * 200_000 + "}"
    (tmp_path / "deep-lines").write_text(deep)
    (tmp_path / "deep-array").write_text(f"[{deep}]")
    code = """
import os, psutil, resource, sys, wordvec_rs as wv
os.chdir(sys.argv[1])
resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 700 * 10**6,) * 2)
jobs = [lambda: wv.train_classifier("labels"), lambda: wv.walks("plain")]
jobs += [lambda: wv.Corpus("plain", tokenize=str.split)]
for name in sorted(set(os.listdir()) - {"plain", "labels"}):
    jobs.append(lambda name=name: wv.Corpus(name, field="text", workers=1))
for job in jobs:
    try:
        job()
    except ValueError as error:
        print(error)
"""
    command = [sys.executable, "-c", code, tmp_path]
    printed = subprocess.check_output(command, text=True).splitlines()
    assert sum("longer than the limit of 128 MiB" in line for line in printed) == 10, printed
    assert sum("nested deeper than the limit of 200" in line for line in printed) == 2, printed


def test_plain_text_may_be_one_line_of_any_length(monkeypatch, tmp_path):
    monkeypatch.setattr("wordvec_rs.corpus._text.MAX_LINE_BYTES", 1000)
    text = b"word " * 500_000
    (tmp_path / "plain").write_bytes(text)
    (tmp_path / "packed").write_bytes(gzip.compress(text))
    assert wv.Corpus(tmp_path / "packed").tokens == 500_000
    assert wv.Corpus(tmp_path / "plain", tokenize=str.split).tokens == 500_000
