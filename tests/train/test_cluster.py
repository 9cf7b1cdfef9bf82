"""Training on a real Dask cluster, with worker processes on loopback."""

import gzip
import json
import logging
import os
import signal
import time

import numpy as np
import pytest
import wordvec_rs as wv
from topics import PLAIN, name_of, options_for, purity, same, topic_lines
from wordvec_rs import _core
from wordvec_rs._train.cluster import coordinator, replica
from wordvec_rs._train.cluster.rounds import Rounds
from wordvec_rs.cli import main

distributed = pytest.importorskip("distributed")

LINES = topic_lines(3000)
EXACT = PLAIN | {"deterministic": True}


def local_cluster(host="127.0.0.1", **options):
    return distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host=host,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
        **options,
    )


@pytest.fixture(scope="module")
def running():
    with local_cluster() as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(running):
    running.wait_for_workers(2, timeout=120)
    return running


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("shared") / "corpus.txt"
    path.write_text("\n".join(LINES))
    return path


@pytest.fixture(scope="module")
def unbroken(running, corpus):
    return wv.train(corpus, cluster=running, **EXACT)


def test_workers_may_share_the_clients_process(corpus, unbroken, monkeypatch):
    # Dask would look for the address of a network interface, to name its queues by.
    monkeypatch.setattr("distributed.comm.inproc.get_ip", lambda: "127.0.0.1")
    with (
        local_cluster(None, processes=False, worker_dashboard_address="127.0.0.1:0") as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        assert cluster.scheduler_address.startswith("inproc://")
        assert same(wv.train(corpus, cluster=client, **EXACT), unbroken)


def test_changes_merge_by_adasum():
    def changes(rows, values):
        halves = np.array(values, np.float32).view(np.uint32).ravel() >> 16
        return np.array(rows, np.uint32), halves.astype(np.uint16)

    first = changes([0, 1, 2], [[1, 0], [2, 4], [3, 3]])
    second = changes([0, 1, 7], [[0, 1], [2, 4], [5, 6]])
    # Orthogonal changes add up, equal ones count once, and a lone one passes.
    expected = changes([0, 1, 2, 7], [[1, 1], [2, 4], [3, 3], [5, 6]])
    merged = _core.merge_changes([first, second], 2)
    assert [part.tolist() for part in merged] == [part.tolist() for part in expected]


@pytest.mark.parametrize(
    ("method", "loss"),
    [
        ("skipgram", "negative"),
        ("skipgram", "softmax"),
        ("cbow", "hierarchical"),
        ("fasttext", ("hierarchical", "negative")),
    ],
)
def test_every_method_learns_from_every_token(client, corpus, method, loss):
    model = wv.train(corpus, cluster=client, **options_for(method, loss=loss))
    assert purity(model) > 0.95
    assert model.report.tokens_trained == 2 * model.report.tokens == 2 * 16 * len(LINES)
    assert model.report.loss[1] < model.report.loss[0]


def test_the_client_reads_no_text_and_gets_the_same_vocabulary(client, tmp_path, monkeypatch):
    ids = np.random.default_rng(0).zipf(1.3, (500, 12))
    text = "\n".join(" ".join(f"W{word}" for word in row) for row in ids)
    paths = [tmp_path / "first.txt", tmp_path / "second.gz"]
    paths[0].write_text(text)
    paths[1].write_bytes(gzip.compress(text[:5000].encode()))
    options = PLAIN | {"min_count": 3, "lowercase": True}
    local = wv.train(paths, **options)
    monkeypatch.delattr(_core, "Encoder")
    model = wv.train(paths, cluster=client, **options)
    assert (model.words, model.counts.tolist()) == (local.words, local.counts.tolist())
    assert model.options == local.options
    for fact in ("tokens", "sentences", "tokens_trained", "words_dropped", "tokens_dropped"):
        assert getattr(model.report, fact) == getattr(local.report, fact)


def test_only_rows_that_changed_travel(client, corpus, unbroken):
    details = unbroken.report.details
    # Each of 60 rows of two tables goes once to its merger and once back, as 4 + 2 x dim bytes.
    per_round = 60 * 2 * 2 * (4 + 2 * 8)
    # After the last round, only the replica that hands over the tables catches up.
    assert details["bytes_exchanged"] == (2 * details["rounds_per_epoch"] - 1 / 4) * per_round
    assert details["bytes_per_token"] == details["bytes_exchanged"] / (2 * unbroken.report.tokens)
    frozen = wv.train(corpus, cluster=client, init=unbroken, freeze=True)
    assert frozen.report.details["bytes_exchanged"] == details["bytes_exchanged"] // 2


def test_an_update_keeps_frozen_rows(client, unbroken, tmp_path):
    (path := tmp_path / "new.txt").write_text("\n".join(topic_lines(3000, topics=7, seed=1)))
    model = wv.train(path, cluster=client, init=unbroken, freeze=True, progress=True)
    assert np.array_equal(model[unbroken.words], unbroken.vectors)
    assert purity(model, list(map(name_of, range(60, 70)))) > 0.95


def test_a_checkpoint_resumes_to_the_same_arrays(client, corpus, unbroken, tmp_path, monkeypatch):
    def interrupt(epoch):
        assert epoch.snapshot().report.loss == unbroken.report.loss[:1]
        raise KeyboardInterrupt

    options = EXACT | {"checkpoint": tmp_path, "checkpoint_every": 0}
    with pytest.raises(KeyboardInterrupt):
        wv.train(corpus, cluster=client, on_epoch=interrupt, **options)
    with pytest.raises(ValueError, match="shards is None here and 2 there"):
        wv.train(corpus, **options)
    # With one worker left, the two shards share it.
    survivor = dict([min(client.nthreads().items())])
    monkeypatch.setattr(client, "nthreads", lambda: survivor)
    model = wv.train(corpus, cluster=client, **options)
    assert same(model, unbroken)
    assert model.report.details["bytes_exchanged"] < unbroken.report.details["bytes_exchanged"]


def test_more_shards_than_sentences(client, tmp_path):
    (path := tmp_path / "one.gz").write_bytes(gzip.compress(b"a b c"))
    assert wv.train(path, cluster=client, **PLAIN).report.tokens_trained == 6


def test_errors_are_those_of_a_local_run(client, corpus, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        wv.train(tmp_path / "absent", cluster=client)
    (path := tmp_path / "latin.txt").write_bytes(b"a b\ncaf\xe9\n")
    with pytest.raises(ValueError, match=r"latin\.txt, line 2"):
        wv.train(path, cluster=client)
    path.write_text("\n")
    with pytest.raises(ValueError, match="empty"):
        wv.train(path, cluster=client)
    with pytest.raises(ValueError, match="min_count=9999"):
        wv.train(corpus, cluster=client, min_count=9999)
    with pytest.raises(FloatingPointError, match="learning_rate=100"):
        wv.train(corpus, cluster=client, **PLAIN | {"learning_rate": 100})


def test_what_a_cluster_cannot_do_is_refused(client, corpus):
    for source in (LINES, wv.Corpus(LINES), wv.cooccurrences(LINES)):
        with pytest.raises(TypeError, match="that every worker can read"):
            wv.train(source, cluster=client)
    with pytest.raises(ValueError, match="cluster does not apply to method='glove'"):
        wv.train(corpus, cluster=client, method="glove")
    with pytest.raises(TypeError, match="must be a Dask client"):
        wv.train(corpus, cluster="127.0.0.1:8786")


def test_the_command_takes_a_scheduler(client, corpus, unbroken, tmp_path, capsys):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in PLAIN.items()]
    flags += ["--deterministic", "--json", "--scheduler", client.scheduler.address]
    assert main(["train", str(corpus), "-o", str(tmp_path / "model.safetensors"), *flags]) == 0
    assert json.loads(capsys.readouterr().out)["details"]["shards"] == 2
    assert same(wv.load(tmp_path / "model.safetensors"), unbroken)


def test_workers_are_left_with_nothing(client, corpus):
    wv.train(corpus, cluster=client, **PLAIN)
    deadline = time.monotonic() + 30
    while any(client.run(lambda: len(replica._HOSTED)).values()):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_corpus_that_changes_is_noticed(client, corpus, tmp_path, monkeypatch):
    (path := tmp_path / "moving.txt").write_text(corpus.read_text())

    def lose_a_worker(epoch):
        path.write_text(corpus.read_text().replace("w1", "w2"))
        survivor = dict([min(client.nthreads().items())])
        monkeypatch.setattr(client, "nthreads", lambda: survivor)

    with pytest.raises(ValueError, match="the corpus changed during the run"):
        wv.train(path, cluster=client, on_epoch=lose_a_worker, **PLAIN)


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_paused_worker_is_named(client, corpus, monkeypatch, from_the_start):
    address = min(client.nthreads())

    def pause_above(fraction, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = fraction

    def pause(_=None):
        client.run(pause_above, 1e-9, workers=[address])
        while address in client.sync(client.scheduler.ncores_running):
            time.sleep(0.02)

    monkeypatch.setattr(coordinator, "SECONDS_PAUSED", 0.1)
    try:
        if from_the_start:
            pause()
        with pytest.raises(MemoryError, match=f"paused the worker {address}"):
            wv.train(corpus, cluster=client, on_epoch=pause, **PLAIN)
    finally:
        client.run(pause_above, 0.8, workers=[address])
        while address not in client.sync(client.scheduler.ncores_running):
            time.sleep(0.02)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
@pytest.mark.parametrize("killed", [1, 2])
def test_killed_workers_do_not_lose_the_run(client, corpus, unbroken, monkeypatch, killed):
    victims, one_round = list(client.run(os.getpid).values())[:killed], Rounds._round

    def round_with_a_kill(self, epoch, step):
        while (epoch, step) == (1, 1) and victims:
            os.kill(victims.pop(), signal.SIGKILL)
        return one_round(self, epoch, step)

    monkeypatch.setattr(Rounds, "_round", round_with_a_kill)
    model = wv.train(corpus, cluster=client, **EXACT)
    assert model.report.details["workers_lost"] == killed
    assert same(model, unbroken)
    assert model.report.loss == unbroken.report.loss


def test_annotating_gives_the_files_that_one_machine_gives(client, tmp_path):
    (tmp_path / "in").mkdir()
    for at in range(3):
        records = (json.dumps({"text": line}) + "\n" for line in LINES[at:90:3])
        (tmp_path / "in" / f"{at}.jsonl").write_text("".join(records))
    classifier = wv.train_classifier(LINES[:40], ["a", "b"] * 20, tokenize=lambda s: s.split())
    given = {"models": {"kind": classifier, "a": (classifier, "a")}, "keep": "a top 30%"}
    here = wv.annotate(tmp_path / "in", tmp_path / "here", **given)
    assert wv.annotate(tmp_path / "in", tmp_path / "there", cluster=client, **given) == here
    for name, *_ in here:
        assert (tmp_path / "there" / name).read_bytes() == (tmp_path / "here" / name).read_bytes()
    assert here.kept == 27 and not list(tmp_path.rglob("*.model"))
    (tmp_path / "in" / "1.jsonl").write_text('{"text": "a"}\n{"text"\n')
    with pytest.raises(ValueError, match=r"1\.jsonl, line 2"):
        wv.annotate(tmp_path / "in", tmp_path / "there", cluster=client, **given)
