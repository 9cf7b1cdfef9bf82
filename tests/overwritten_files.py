"""Loads files, writes over them or over their arrays, and checks the answers.

A fault here would end the process, so `test_overwriting.py` runs this as a program. Arguments: the
name of a case, and a folder for files.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import wordvec_rs as wv

LINES = [f"w{n % 7} w{n % 11} w{n % 13} w{n % 17}" for n in range(400)]
QUICK = {"min_count": 1, "workers": 1, "dim": 16, "epochs": 1}


def random_model(rows, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(rows, 64)).astype(np.float32)
    return wv.Embeddings([f"w{row}" for row in range(rows)], vectors)


def saved_model(rows=2000):
    random_model(rows).save("model")
    random_model(rows, seed=1).save("same size")
    random_model(5).save("smaller")
    return random_model(rows)


def answers(model):
    return model.most_similar("w1"), model[model.words[-1]].tolist()


def mapped_files():
    return {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}


def write_in_place(source, target):
    with Path(target).open("r+b") as file:
        file.write(Path(source).read_bytes())


def every_way_of_writing():
    def cp(*names):
        subprocess.run(["cp", *names], check=True, timeout=30)

    for write in (cp, shutil.copyfile, write_in_place):
        for other in ("same size", "smaller"):
            expected, model = saved_model(), wv.load("model")
            held = wv.load("model").vectors
            write(other, "model")
            assert answers(model) == answers(expected)
            assert np.array_equal(held, expected.vectors)
    assert not any("wordvec_rs-" in name for name in mapped_files())


def every_kind_of_file():
    labels = [line[:2] for line in LINES]
    words = wv.train(LINES, method="fasttext", buckets=300, **QUICK)
    kinds = [
        (wv.Corpus(LINES).save, wv.Corpus.load, list),
        (wv.cooccurrences(LINES).save, wv.Cooccurrences.load, lambda c: c.count("w1", "w2")),
        (
            wv.train_classifier(LINES, labels, **QUICK).save,
            wv.Classifier.load,
            lambda classifier: repr(classifier.predict(LINES[:3])),
        ),
        (
            wv.train_documents(LINES, **QUICK).save,
            wv.DocumentVectors.load,
            lambda documents: documents.infer(LINES[:3]).tolist(),
        ),
        (words.quantize().save, wv.load, answers),
        (lambda path: words.export(path, "fasttext"), wv.load, answers),
        (words.export, wv.load, answers),
    ]
    for path, (save, load, ask) in zip([*"abcdef", "g.npy"], kinds, strict=True):
        save(path)
        expected, loaded = ask(load(path)), load(path)
        Path(path).write_bytes(b"")
        assert ask(loaded) == expected, path


def during_queries():
    """The model is loaded on a thread that then ends, and is queried on two others."""
    expected, loaded, found = answers(saved_model(20_000)), [], []
    loader = threading.Thread(target=lambda: loaded.append(wv.load("model")))
    loader.start()
    loader.join()
    writer = subprocess.Popen(["cp", "smaller", "model"])

    def ask():
        while writer.poll() is None:
            assert answers(loaded[0]) == expected
        found.append(answers(loaded[0]))

    threads = [threading.Thread(target=ask) for _ in range(2)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert found == [expected] * 2


def forked_workers():
    expected, model = answers(saved_model()), wv.load("model")
    assert str(Path("model").resolve()) in mapped_files()
    written, tell = os.pipe()
    if not (child := os.fork()):
        os.read(written, 1)
        os._exit(answers(model) != expected)
    shutil.copyfile("smaller", "model")
    os.write(tell, b"!")
    assert os.waitpid(child, 0)[1] == 0 and answers(model) == expected


def without_a_lease():
    """A program that has its own use for the signal gets none, as on macOS or NFS."""
    signal.signal(signal.SIGURG, lambda *_: None)
    expected, models = answers(saved_model(40_000)), [wv.load("model"), wv.load("model")]
    [copy] = Path().glob("wordvec_rs-*/*")
    assert str(copy.resolve()) in mapped_files()
    shutil.copyfile("same size", "model")
    assert answers(wv.load("model")) == answers(random_model(40_000, seed=1))
    shutil.copyfile("smaller", "model")
    assert list(map(answers, models)) == [expected] * 2
    models.pop()
    assert list(Path().glob("wordvec_rs-*/*")) == [copy]
    models.pop()
    assert not copy.exists()

    small = wv.load("model")
    Path("model").write_bytes(b"")
    assert answers(small) == answers(random_model(5))
    Path("same size").chmod(0o444)
    read_only = wv.load("same size")
    assert len(read_only) == 40_000 and str(Path("same size").resolve()) in mapped_files()


def normalised_in_place():
    """FAISS writes through the array's address, as this does."""
    for model in (saved_model(), wv.load("model"), wv.load("model", mmap=False)):
        before, unit = model.most_similar("w1"), model.unit_vectors()
        ctypes.memmove(model.vectors.ctypes.data, unit.ctypes.data, unit.nbytes)
        for after in (model.most_similar("w1"), model.most_similar_batch(model.words[:99])[1]):
            assert after.words == before.words and np.allclose(after.scores, before.scores)
        assert np.array_equal(model["w1"], unit[1])
    assert answers(wv.load("model")) == answers(random_model(2000))


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    os.environ["TMPDIR"] = sys.argv[2]
    globals()[sys.argv[1]]()
