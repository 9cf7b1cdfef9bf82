"""Train on a local Dask cluster beside a lock-free run, and estimate the speed on real machines.

python benches/cluster.py wiki.txt EVAL_FOLDER [--workers 4] [--method skipgram]
"""

import argparse
import logging
import time
from pathlib import Path

import numpy as np
import wordvec_rs as wv
from distributed import Client, LocalCluster

OPTIONS = {"dim": 100, "window": 5, "negative": 5, "sample": 1e-3, "learning_rate": 0.025}
EPOCHS = 5
PAIRS = ["wordsim353.tsv", "simlex999.txt", "EN-MEN-TR-3k.txt", "EN-RW-STANFORD.txt"]
LINK_BYTES_PER_SECOND = 10e9 / 8


def show(name, model, folder):
    analogy = wv.evaluate(model, folder / "questions-words.txt", among=30_000).score
    similarity = np.mean([wv.evaluate(model, folder / file).score for file in PAIRS])
    seconds = model.report.seconds["training"]
    print(f"{name}: analogy {100 * analogy:.1f}, similarity {similarity:.3f}, {seconds:.1f} s")


def seconds_per_task(client, tasks=500):
    started = time.perf_counter()
    client.gather([client.submit(abs, task, pure=False) for task in range(tasks)])
    return (time.perf_counter() - started) / tasks


def estimate(machines, tokens, bytes_each, tokens_per_second, task_seconds):
    """The speed-up over one machine, if in a round each trains `tokens` and sends `bytes_each`."""
    training = tokens / tokens_per_second
    network = bytes_each / LINK_BYTES_PER_SECOND
    scheduling = 2 * machines * task_seconds
    return (
        f"{machines * training / (training + network):.1f}x by the network alone, "
        f"{machines * training / (training + network + scheduling):.1f}x with Dask's scheduling"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("sets", type=Path, help="the folder of the test sets")
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--method", default="skipgram")
    args = parser.parse_args()
    options = OPTIONS | {"method": args.method, "epochs": EPOCHS}

    alone = wv.train(args.corpus, **options)
    show(f"lock-free, {alone.report.workers} threads", alone, args.sets)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=args.workers, threads_per_worker=1, silence_logs=logging.ERROR, **loopback
        ) as cluster,
        Client(cluster) as client,
    ):
        model = wv.train(args.corpus, cluster=client, **options)
        task_seconds = seconds_per_task(client)
    show(f"{args.workers} Dask workers", model, args.sets)

    details, tokens = model.report.details, model.report.tokens
    speed = EPOCHS * tokens / alone.report.seconds["training"]
    print(f"{details['bytes_per_token']:.1f} bytes a token, {details['rounds_per_epoch']} rounds")
    print(
        f"one machine: {speed / 1e6:.1f} million tokens/s; Dask: {1e3 * task_seconds:.2f} ms a task"
    )
    per_round = tokens / details["rounds_per_epoch"]
    parts = model.parts
    rows = 2 * len(model) + (len(parts.subwords.vectors) if parts.subwords else 0)
    for machines in (8, 32):
        # A machine sends its changes, and its merged part to all others. With more machines on the
        # same text the first shrinks and the second does not, so keeping both is an upper bound.
        abroad = (machines - 1) / machines
        measured = details["bytes_per_token"] * per_round / (args.workers - 1)
        same = estimate(machines, per_round / machines, abroad * measured, speed, task_seconds)
        print(f"estimate, {machines} machines, this corpus: {same}")
        every_row = 2 * rows * (4 + 2 * model.dim)
        long = estimate(machines, 2**20, abroad * every_row, speed, task_seconds)
        print(f"estimate, {machines} machines, full rounds that change every row: {long}")


if __name__ == "__main__":
    main()
