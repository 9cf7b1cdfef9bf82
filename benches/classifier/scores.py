"""Whether the default classifier's probabilities come true, and how large its file is.

Both files are JSON Lines with "text" and "label", which is one label or a list.
"""

import argparse
import json
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import wordvec_rs as wv

SMOKE = ["topics.jsonl topics.jsonl --foreign topics.jsonl --seeds 1 --baseline"]
BINS = 15


def read(path):
    records = [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]
    return [record["text"] for record in records], [record.get("label") for record in records]


def calibration_error(chances, are_right):
    """The mean gap between the best label's probability and its accuracy, in equally wide bins."""
    bins = np.minimum(chances * BINS, BINS - 1).astype(int)
    return np.abs(np.bincount(bins, chances - are_right)).sum() / len(chances)


def ours(texts, labels, seed, args):
    started = time.process_time()
    classifier = wv.train_classifier(texts, labels, seed=seed, workers=args.workers)
    facts = {"CPU s": time.process_time() - started}
    with tempfile.TemporaryDirectory() as folder:
        classifier.save(path := Path(folder, "model"))
        facts["MB"] = path.stat().st_size / 1e6
    return classifier.probabilities, classifier.labels, facts


def logistic_regression(texts, labels, seed, args):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10))
    return model.fit(texts, labels).predict_proba, model.classes_.tolist(), {}


def measure(train, seed, args):
    probabilities, names, facts = train(*read(args.train), seed, args)
    texts, labels = read(args.test)
    labels = [own if isinstance(own, list) else [own] for own in labels]
    for suffix, length in ("", None), (" on 20 characters", 20):
        chances = probabilities([text[:length] for text in texts])
        best = chances.argmax(axis=1)
        are_right = np.array([names[at] in own for at, own in zip(best, labels, strict=True)])
        facts[f"accuracy{suffix}"] = are_right.mean()
        facts[f"ECE{suffix}"] = calibration_error(chances.max(axis=1), are_right)
        if not length:
            # Copies of a text rightly tie.
            firsts = list(dict(zip(texts, chances[:, 0], strict=True)).values())
            facts["largest tie"] = np.unique(firsts, return_counts=True)[1].max() / len(firsts)
    for path in args.foreign:
        best = probabilities(read(path)[0]).max(axis=1)
        facts |= {f"{path.stem} above {bound}": np.mean(best > bound) for bound in (0.5, 0.65)}
    return facts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--foreign", type=Path, nargs="*", default=[], help="texts with no label")
    parser.add_argument("--baseline", action="store_true", help="logistic regression on TF-IDF too")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()
    racers = {ours: args.seeds} | ({logistic_regression: 1} if args.baseline else {})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* is empty")
        for train, seeds in racers.items():
            runs = [measure(train, seed, args) for seed in range(seeds)]
            means = (f"{name} {np.mean([run[name] for run in runs]):.4f}" for name in runs[0])
            print(f"{train.__name__}: {', '.join(means)}")


if __name__ == "__main__":
    main()
