"""Long texts, held-out texts and a line without end all stay within bounded memory."""

import gzip
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")

CAPPED = """
import psutil, resource, sys, wordvec_rs as wv
# The cap leaves out what is allocated once, by imports and by BLAS.
wv.train_classifier(["a", "b"] * 99, [0, 1] * 99, validation=0.5, workers=1)
limit = psutil.Process().memory_info().data + int(sys.argv[1]) * 10**6
resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
"""


def capped(megabytes, code):
    command = [sys.executable, "-c", CAPPED + code, str(megabytes)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("validation", ["0.5", "(texts(), labels)"])
def test_memory_bounds_long_texts_and_validation(validation):
    run = capped(
        40,
        f"""
labels = [0, 1] * 500
def texts():  # 60 MB
    return (f"{{'ab'[label] * 200}} " * 300 for label in labels)
options = dict(memory="40MB", workers=1, epochs=1, buckets=1000, tokenize="whitespace")
classifier = wv.train_classifier(texts(), labels, validation={validation}, **options)
print(classifier.report.details["validation_accuracy"])
""",
    )
    assert run.stdout == "[1.0]\n", run.stderr


def test_a_line_of_ten_gigabytes_is_refused(tmp_path):
    path = tmp_path / "line.txt.gz"
    path.write_bytes(gzip.compress(b"__label__a ") + gzip.compress(b"word " * 2_000_000) * 1000)
    message = capped(400, f"wv.train_classifier({str(path)!r})").stderr.splitlines()[-1]
    assert message.startswith("ValueError") and "line 1: this line is longer than" in message
