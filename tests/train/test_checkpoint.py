"""A run that is stopped in any way resumes, and ends where an unbroken one does."""

import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv
from topics import PLAIN, options_for, purity, same, start_python, topic_ids, topic_lines
from wordvec_rs._io.tensorfile import read_tensors, write_tensors
from wordvec_rs._train.checkpoint import FILE_NAME, VERSION, Checkpoint

LINES = topic_lines(2000)
EXACT = PLAIN | {"deterministic": True, "workers": 2}
POSIX_ONLY = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and fork")


def interrupt(epoch):
    raise KeyboardInterrupt


def position(folder):
    state = read_tensors(folder / FILE_NAME, "checkpoint", VERSION)[1]
    return len(state["tallies"]), state["step"]


@pytest.fixture
def stopped(tmp_path):
    """The folder of a run that was stopped after its first epoch."""
    with pytest.raises(KeyboardInterrupt):
        wv.train(LINES, checkpoint=tmp_path, on_epoch=interrupt, **EXACT)
    return tmp_path


@pytest.mark.parametrize(
    ("method", "loss"),
    [("skipgram", "negative"), ("cbow", "hierarchical"), ("fasttext", "softmax"), ("glove", None)],
)
def test_a_run_resumes_from_its_first_round(tmp_path, monkeypatch, method, loss):
    options = options_for(method, loss=loss, epochs=2, deterministic=True)
    save, positions = Checkpoint.save, []

    def save_and_crash(*arguments):
        save(*arguments)
        positions.append(position(tmp_path))
        raise RuntimeError("crash")

    monkeypatch.setattr(Checkpoint, "save", save_and_crash)
    corpus = wv.Corpus(LINES)
    with pytest.raises(RuntimeError, match="crash"):
        wv.train(corpus, checkpoint=tmp_path, checkpoint_every=0, **options)
    monkeypatch.undo()
    assert positions[0] < ((2, 0) if method == "glove" else (1, 4)), "an epoch has four chunks"
    model = wv.train(corpus, checkpoint=tmp_path, **options)
    unbroken = wv.train(corpus, **options)
    assert same(model, unbroken)
    assert model.report.loss == pytest.approx(unbroken.report.loss, rel=1e-12)
    assert model.report.details == unbroken.report.details
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    corpus = wv.Corpus(topic_ids(2 * 32 * 512))
    corpus.save(path := tmp_path_factory.mktemp("corpus") / "corpus.safetensors")
    # Twenty killed runs take up to five rounds each, and an epoch has eight.
    options = EXACT | {"epochs": 14, "sample": 1e-3}
    return corpus, path, options, wv.train(corpus, **options)


@POSIX_ONLY
def test_twenty_kills_end_in_the_arrays_of_an_unbroken_run(long_run, tmp_path):
    corpus, path, options, unbroken = long_run
    # A child's own thread kills it within a few rounds of its first write, often during another.
    code = f"""
import logging, os, random, signal, sys, threading, time, wordvec_rs as wv
corpus, log = wv.Corpus.load(sys.argv[1]), logging.getLogger("wordvec_rs")
log.setLevel("INFO")
for kill in range(20):
    if not os.fork():
        moments, writes = random.Random(kill), []
        def count(record):
            if record.msg.startswith("wrote"):
                writes.append(time.monotonic())
                if len(writes) == 2:
                    delay = moments.uniform(0, 2 * (writes[1] - writes[0]))
                    threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL)).start()
                if len(writes) == 5:
                    time.sleep(60)
        log.addFilter(count)
        wv.train(corpus, checkpoint=sys.argv[2], checkpoint_every=0, **{options})
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
    assert start_python(code, path, tmp_path).communicate()[0].split() == ["-9"] * 20
    assert position(tmp_path) > (2, 0)
    (tmp_path / f".{FILE_NAME}.0123456789ab.tmp").write_bytes(b"half a file")
    assert same(wv.train(corpus, checkpoint=tmp_path, **options), unbroken)
    assert not list(tmp_path.iterdir())


@POSIX_ONLY
@pytest.mark.parametrize(("name", "status"), [("SIGINT", -2), ("SIGTERM", 143)])
def test_a_signal_saves_the_run(long_run, tmp_path, name, status):
    corpus, path, options, unbroken = long_run
    code = f"""
import os, signal, sys, threading, time, wordvec_rs as wv
signal.signal(signal.SIGINT, signal.default_int_handler)
def on_epoch(epoch):
    if epoch.number == 1:
        threading.Timer(0.005, os.kill, (os.getpid(), signal.{name})).start()
    if epoch.number == 3:
        time.sleep(60)
wv.train(wv.Corpus.load(sys.argv[1]), checkpoint=sys.argv[2], on_epoch=on_epoch, **{options})
"""
    with start_python(code, path, tmp_path) as process:
        process.communicate()
    assert process.returncode == status
    assert position(tmp_path) > (1, 0)
    assert same(wv.train(corpus, checkpoint=tmp_path, **options), unbroken)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@POSIX_ONLY
def test_a_full_disk_costs_neither_the_run_nor_the_previous_checkpoint(stopped):
    import resource

    def look(epoch):
        seen.append([file.read_bytes() for file in stopped.iterdir() if file.stat().st_size])

    corpus, seen, before = wv.Corpus(LINES), [], (stopped / FILE_NAME).read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        with pytest.warns(RuntimeWarning, match=f"{FILE_NAME} could not be written"):
            model = wv.train(corpus, checkpoint=stopped, checkpoint_every=0, on_epoch=look, **EXACT)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert seen == [[before], [before]]
    assert same(model, wv.train(corpus, **EXACT))


def unread():
    pytest.fail("the corpus was read first")
    yield


def test_the_folder_is_checked_before_the_corpus_is_read(tmp_path, monkeypatch):
    def read_only(dir):
        raise PermissionError(13, os.strerror(13))

    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="cannot write to the checkpoint folder"):
        wv.train(unread(), checkpoint=tmp_path / "file")
    monkeypatch.setattr(tempfile, "TemporaryFile", read_only)  # permissions do not bind root
    with pytest.raises(PermissionError, match="cannot write to the checkpoint folder"):
        wv.train(unread(), checkpoint=tmp_path)


def test_a_second_run_is_locked_out(tmp_path):
    def start_another(epoch):
        with pytest.raises(BlockingIOError, match="another run is using"):
            wv.train(unread(), checkpoint=tmp_path)
        if epoch.number == 1:
            code = "import sys, wordvec_rs as wv; wv.train([], checkpoint=sys.argv[1])"
            assert "another run is using" in start_python(code, tmp_path).communicate()[0]

    wv.train(LINES, checkpoint=tmp_path, on_epoch=start_another, **EXACT)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("changes", "difference"),
    [
        ({"dim": 9}, "dim is 9 here and 8 there"),
        ({"method": "cbow"}, "method is 'cbow' here and 'skipgram' there"),
        ({"workers": 3}, "workers is 3 here and 2 there"),
        ({"corpus": LINES[::-1]}, "the corpus's fingerprint"),
    ],
)
def test_another_run_s_checkpoint_is_refused_and_kept(stopped, changes, difference):
    with pytest.raises(ValueError, match=f"another run: .*{difference}"):
        wv.train(**{"corpus": LINES, "checkpoint": stopped} | EXACT | changes)
    assert (stopped / FILE_NAME).exists()


def test_another_starting_model_is_another_run(stopped):
    with pytest.raises(ValueError, match="the hash of init"):
        wv.train(LINES, checkpoint=stopped, init=wv.train(LINES, **EXACT))


def rewrite(folder, change, version=VERSION):
    tensors, state, _ = read_tensors(folder / FILE_NAME, "checkpoint", VERSION, mmap=False)
    tensors = {name: table.copy() for name, table in tensors.items() if table.ndim == 2}
    change(tensors, state)
    write_tensors(folder / FILE_NAME, "checkpoint", version, tensors, state, checksum=version > 1)


def test_no_check_lapses_when_a_key_changes(stopped):
    def reword(_, state):
        state["identity"]["fingerprint"] = state["identity"].pop("corpus_fingerprint")

    rewrite(stopped, reword)
    with pytest.raises(ValueError, match=r"not recorded there.*fingerprint is not known here"):
        wv.train(LINES, checkpoint=stopped, **EXACT)


def test_any_damage_is_refused_as_damage(stopped):
    file, random = stopped / FILE_NAME, np.random.default_rng(0)
    content = file.read_bytes()
    copies = [
        b"",
        content[:-9],
        content + b"\0",
        content.replace(b'version\\": 3', b'version\\": 1'),
    ]
    for bit in random.integers(8 * len(content), size=250).tolist():
        copies.append(flipped := bytearray(content))
        flipped[bit // 8] ^= 1 << bit % 8
    for damaged in copies:
        file.write_bytes(damaged)
        with pytest.raises(ValueError, match=f"{FILE_NAME} is damaged"):
            wv.train(unread(), checkpoint=stopped, **EXACT)


def test_a_lock_free_run_resumes_on_other_threads(tmp_path):
    seen, folder = [], tmp_path / "new"

    def keep(epoch):
        seen.append(epoch.snapshot())
        if len(seen) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wv.train(LINES, checkpoint=folder, on_epoch=keep, workers=2, **PLAIN)

    # No fresh run could give these tables, but their dot products are those that were trained.
    def negate(tensors, _):
        for table in tensors.values():
            table *= -1

    rewrite(folder, negate)
    model = wv.train(LINES, checkpoint=folder, on_epoch=keep, workers=1, **PLAIN)
    assert np.array_equal(seen[1].vectors, -seen[0].vectors)
    assert (model.vectors * seen[0].vectors).sum(axis=1).max() < 0
    assert model.report.loss[0] == seen[0].report.loss[0]
    assert model.report.tokens_trained == 2 * model.report.tokens
    assert purity(model) > 0.95


STORED_RUN = {
    "corpus": [f"a{n % 3} b{n % 3} c{n % 3}" for n in range(6000)],
    "method": "fasttext",
    "loss": ("hierarchical", "negative"),
    "subwords": (3, 3),
    "buckets": 50,
    "dim": 4,
    "epochs": 2,
    "window": 2,
    "shrink_windows": True,
    "negative": 2,
    "ns_exponent": 0.75,
    "sample": 0,
    "min_count": 1,
    "learning_rate": 0.05,
    "min_learning_rate": 0,
    "seed": 0,
    "deterministic": False,
}


def stored(folder, version):
    sample = Path(__file__).parents[1] / "data" / f"checkpoint-{version}.safetensors"
    return shutil.copy(sample, folder / FILE_NAME)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_every_format_resumes(tmp_path, version):
    tensors, state, found = read_tensors(stored(tmp_path, version), "checkpoint", VERSION, False)
    assert found == version
    with pytest.raises(ValueError, match="another run: the corpus's fingerprint is"):
        wv.train(checkpoint=tmp_path, **STORED_RUN | {"corpus": STORED_RUN["corpus"][::-1]})
    snapshots = []
    model = wv.train(
        checkpoint=tmp_path, on_epoch=lambda epoch: snapshots.append(epoch.snapshot()), **STORED_RUN
    )
    assert np.array_equal(snapshots[0].context_vectors, tensors["contexts"])
    assert model.report.loss[0] == state["tallies"][0][0] / state["tallies"][0][1]
    # Rows that had been taken for other words or n-grams would raise the loss.
    assert model.report.loss[1] < model.report.loss[0]


@pytest.mark.parametrize("value", [np.nan, -3e37])
def test_damage_to_format_1_is_not_blamed_on_the_rate(tmp_path, value):
    stored(tmp_path, 1)
    rewrite(tmp_path, lambda tensors, _: tensors["contexts"].put(5, value), version=1)
    with pytest.raises(ValueError, match="is damaged"):
        wv.train(checkpoint=tmp_path, **STORED_RUN)
