"""Accuracy, CPU time and size of the classifier on a pair of `__label__` files, beside fastText."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import wordvec_rs as wv

SMOKE = ["defaults labeled.txt labeled.txt", "race labeled.txt labeled.txt --epochs 1 --turns 1"]


def cpu_seconds(work):
    """The result, and the CPU time of this process and its children."""

    def now():
        return time.process_time() + os.times().children_user + os.times().children_system

    started = now()
    return work(), now() - started


def accuracy(classifier, path):
    return classifier.evaluate(path, unseen="skip").accuracy


def defaults(args, folder):
    classifier, seconds = cpu_seconds(lambda: wv.train_classifier(args.train, workers=args.workers))
    print(f"no options: {accuracy(classifier, args.test):.3f} in {seconds:.1f} CPU s")
    for name, model in {"saved": classifier, "quantised": classifier.quantize()}.items():
        model.save(folder / name)
        print(f"{name}: {accuracy(model, args.test):.3f}, {(folder / name).stat().st_size:,} bytes")


def race(args, folder):
    """Both train and write a .bin; then both load one, and predict for the lines of a file."""
    options = {"learning_rate": 1, "epochs": args.epochs, "word_ngrams": args.word_ngrams}
    options |= {"preset": "fasttext", "buckets": 200_000, "workers": args.workers}
    texts = folder / "texts"
    texts.write_bytes(args.test.read_bytes() * args.repeats)

    def train():
        wv.train_classifier(args.train, **options).export(folder / "ours.bin")

    def predict():
        return wv.Classifier.load(folder / "ours.bin").predict(texts, workers=args.workers)

    def peer(*arguments):
        command = [args.fasttext, *map(str, arguments)]
        return cpu_seconds(lambda: subprocess.run(command, capture_output=True, check=True))[1]

    def peer_train():
        flags = f"-lr 1 -epoch {args.epochs} -wordNgrams {args.word_ngrams} -bucket 200000".split()
        files = "-input", args.train, "-output", folder / "theirs", "-thread", args.workers
        return peer("supervised", *files, *flags)

    def peer_predict():
        return peer("predict-prob", folder / "ours.bin", texts)

    racers = {"ours": (lambda: cpu_seconds(train)[1], lambda: cpu_seconds(predict)[1])}
    racers |= {"theirs": (peer_train, peer_predict)} if args.fasttext else {}
    training = [trainer() for trainer, _ in racers.values()]
    # In turns, so that a busy spell of the machine slows both.
    turns = [[predictor() for _, predictor in racers.values()] for _ in range(args.turns)]
    predicting = [statistics.median(own) for own in zip(*turns, strict=True)]
    for name, first, second in zip(racers, training, predicting, strict=True):
        score = accuracy(wv.Classifier.load(folder / f"{name}.bin"), args.test)
        print(f"{name}: {score:.3f}, {first:.2f} CPU s to train, {second:.2f} to predict")
    if args.fasttext:
        print(f"ratios: {training[1] / training[0]:.1f}x and {predicting[1] / predicting[0]:.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("defaults", "race"))
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--fasttext", help="the path of fastText's program")
    parser.add_argument("--epochs", type=int, default=25)
    parser.add_argument("--word-ngrams", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=1, help="of the test file, for predicting")
    parser.add_argument("--turns", type=int, default=5, help="at predicting; the median is shown")
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* is empty")
        {"defaults": defaults, "race": race}[args.measure](args, Path(folder))


if __name__ == "__main__":
    main()
