"""Memory, the temporary folder and signals, in processes of their own."""

import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")

PRELUDE = """
import itertools, resource, signal, sys
import numpy as np
from wordvec_rs import Corpus

def allow_more_data(amount):
    used = next(line for line in open("/proc/self/status") if line.startswith("VmData"))
    resource.setrlimit(resource.RLIMIT_DATA, (1024 * int(used.split()[1]) + amount,) * 2)
"""


def start(code, folder):
    command = [sys.executable, "-c", PRELUDE + code, str(folder)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_distinct_tokens_are_counted_within_the_budget(tmp_path):
    """Unspilled counts exceed 150 MB."""
    code = """
matrix = np.arange(4_000_000).reshape(-1, 1000)
matrix[:, 0] = -1
allow_more_data(64_000_000)
corpus = Corpus(matrix, min_count=2, memory="64MB", workers=2, temp_dir=sys.argv[1])
print(corpus.distinct, corpus.most_common())
"""
    assert start(code, tmp_path).communicate()[0] == "3996001 [(-1, 4000)]\n"


def test_unmapped_memory_does_not_grow_with_length(tmp_path):
    code = """
allow_more_data(50_000_000)
matrix = np.broadcast_to(np.arange(2), (10_000_000, 2))
print(Corpus(matrix, workers=2, temp_dir=sys.argv[1]))
"""
    assert "20,000,000 tokens, 10,000,000 sentences" in start(code, tmp_path).communicate()[0]


def test_a_file_that_shrinks_while_it_is_read_is_an_error(tmp_path):
    code = """
import os
from wordvec_rs._utils.resources import Resources
from wordvec_rs.corpus import Reading
from wordvec_rs.corpus._parts import checked, parts_of
path = os.path.join(sys.argv[1], "text")
open(path, "w").write("a b\\n" * 1_000_000)
for part in parts_of(checked(path), Reading(), Resources.resolve()):
    os.truncate(path, 0)
"""
    assert "text shrank while" in start(code, tmp_path).communicate()[0].splitlines()[-1]


def test_a_disk_that_takes_no_more_is_an_error(tmp_path):
    code = """
resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000,) * 2)
Corpus(np.zeros((1000, 1000), int), temp_dir=sys.argv[1])
"""
    last_line = start(code, tmp_path).communicate()[0].splitlines()[-1]
    assert last_line.startswith("OSError") and str(tmp_path) in last_line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_signal_leaves_no_file(tmp_path, name):
    code = """
signal.signal(signal.SIGINT, signal.default_int_handler)
def sentences():
    yield from itertools.repeat(["a"] * 1000, 2000)
    print("reading", flush=True)
    yield from itertools.repeat(["a"] * 1000)
Corpus(sentences(), workers=1, temp_dir=sys.argv[1])
"""
    with start(code, tmp_path) as process:
        assert process.stdout.readline() == "reading\n"
        process.send_signal(getattr(signal, name))
        assert process.wait() == -getattr(signal, name)
    assert not list(tmp_path.iterdir())
